"""The jobs of ../shared/faults get their verdicts, and other people's data raises no false alarm."""

import json
import re
import sys
from pathlib import Path

import pytest
from programs import Program

CHECK = ("check", "pipeline.config")
CONVERT = (
    "convert",
    "--images=images",
    "--annotations=annotations",
    "--label_map_path=label_map.pbtxt",
    "--output=out.record",
)


def alarms(result):
    return [finding for finding in result.json["findings"] if finding["severity"] != "advice"]


def verdict(result):
    severities = {finding["severity"] for finding in alarms(result)}
    return "error" if "error" in severities else "warning" if severities else "ok"


def test_each_case_gets_its_verdict(boxwright, shared, tmp_path):
    Program(Path(sys.executable))("-B", shared / "faults/make_cases.py", tmp_path)
    clean = boxwright(*CHECK, "--json", cwd=tmp_path / "clean").json["datasets"][0]
    assert clean["boxes"] == 16
    cases = sorted(tmp_path.iterdir())
    assert len(cases) > 70
    documented = (Path(__file__).parents[2] / "docs/findings.md").read_text()
    wrong = {}
    for case in cases:
        expected = json.loads((case / "expect.json").read_text())
        words = CHECK if expected["command"] == "check" else CONVERT
        if (case / "job.yaml").exists():
            words += ("--job=job.yaml",)
        result = boxwright(*words, "--json", cwd=case, status=None)
        said = " ".join(" ".join(finding.values()) for finding in alarms(result))
        # The folder's own name must not pass for a mention.
        said = said.replace(str(case), "").lower()
        right = (
            verdict(result) == expected["verdict"]
            and result.status == (expected["verdict"] == "error")
            and all(mention.lower() in said for mention in expected["mentions"])
            and all(f"`{finding['code']}`" in documented for finding in result.json["findings"])
            and all(finding["where"] and finding["fix"] for finding in alarms(result))
            and (
                expected["verdict"] != "ok"
                or result.json["datasets"][0]["boxes_per_class"] == clean["boxes_per_class"]
            )
        )
        if not right:
            wrong[case.name] = result.stderr
    assert not wrong, "\n".join(f"{name}:\n{said}" for name, said in wrong.items())


# All that is truly wrong with each, by its SOURCES.tsv or by looking.
KNOWN_FAULTS = {
    "cvat_datumaro": {"class-empty"},
    "generate_tfrecord_blocks": set(),
    "generate_tfrecord_seats": set(),
    "generate_tfrecord_steel": {"class-unknown", "class-ids-differ", "too-many-boxes"},
    "labelme_coco_masks": set(),
    "official_coco": set(),
    "official_pets": set(),
    "roboflow_chess": set(),
    # The lights are 10 x 5 pixels after resizing.
    "vott_traffic_lights": {"class-ids-differ", "box-no-anchor"},
}


@pytest.mark.parametrize(("name", "faults"), KNOWN_FAULTS.items())
def test_real_records_have_only_their_known_faults(boxwright, shared, tmp_path, name, faults):
    folder = shared / "corpus/records" / name
    labels = next(folder.glob("*.pbtxt"))
    classes = max(map(int, re.findall(r"\bid *: *(\d+)", labels.read_text())))
    text = (shared / "bench/configs/learn_bccd.config").read_text()
    text = re.sub(r"num_classes: \d+", f"num_classes: {classes}", text[: text.index("train_input_reader")])
    reader = f'label_map_path: "{labels}" tf_record_input_reader {{ input_path: "{folder}/*record*" }}'
    (tmp_path / "pipeline.config").write_text(f"{text} train_input_reader {{ {reader} }}")
    result = boxwright("check", "--json", cwd=tmp_path, status=None)
    # These are samples, which lack some of their classes.
    assert {finding["code"] for finding in alarms(result)} - {"class-no-boxes"} == faults, result.stderr


def test_the_learning_job_on_bccd_has_no_fault(boxwright, shared):
    result = boxwright(
        "check", shared / "bench/configs/learn_bccd.config", "--json", cwd=shared / "bench/data"
    )
    assert not alarms(result)
    assert [(one["name"], one["images"]) for one in result.json["datasets"]] == [("train", 292), ("eval", 72)]
