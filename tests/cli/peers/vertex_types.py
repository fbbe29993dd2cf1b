"""Google's own type of a Vertex AI custom job. It makes no client and no call.

example: prints a job that has every field of a job's spec.
parse: reads a job strictly, and prints what it made of it.
"""

import sys

from google.cloud.aiplatform_v1.types import CustomJob
from google.protobuf import json_format

TEXTS = {"output_uri_prefix": "gs://bucket/base"}


def fill(message):
    for field in message.DESCRIPTOR.fields:
        value = getattr(message, field.name)
        if field.name in ("python_package_spec", "nanos"):
            continue
        if field.message_type:
            fill(value.add() if field.is_repeated else value)
        elif field.is_repeated:
            value.append("text")
        elif field.enum_type:
            setattr(message, field.name, field.enum_type.values[-1].number)
        else:
            by_type = {str: TEXTS.get(field.name, "text"), int: 9, bool: True}
            setattr(message, field.name, by_type[type(value)])


job = CustomJob.pb()()
if sys.argv[1] == "example":
    job.display_name = "example"
    fill(job.job_spec)
    fill(job.encryption_spec)
else:
    json_format.Parse(sys.stdin.read(), job, ignore_unknown_fields=False)
print(json_format.MessageToJson(job))
