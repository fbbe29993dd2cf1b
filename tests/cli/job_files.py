"""Cloud jobs' files, for the tests of `check --job` and `submit`."""

import json

IMAGE = "us-docker.pkg.dev/project/images/boxwright:1"
LOCAL_ARGS = ("train", "--pipeline_config_path=pipeline.config", "--model_dir=model")


def pool(machine="n1-standard-4", gpu=None, gpus=1, count=1, args=LOCAL_ARGS, **more):
    spec = {"machineType": machine} | ({"acceleratorType": gpu, "acceleratorCount": gpus} if gpu else {})
    container = {"imageUri": IMAGE, "args": list(args)}
    return {"machineSpec": spec, "replicaCount": count, "containerSpec": container} | more


def vertex(*pools, **more):
    return json.dumps({"workerPoolSpecs": pools or [pool()]} | more, indent=2)


def alarms(result):
    """The codes of the errors and warnings, with the first letter of each one's severity."""
    return {
        f"{finding['severity'][0].upper()} {finding['code']}"
        for finding in result.json["findings"]
        if finding["severity"] != "advice"
    }
