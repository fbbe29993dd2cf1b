"""boxwright-parity on recorded cases, damaged ones, and further ones that the original records now."""

import json
import shutil
import struct

import numpy as np
import pytest
from starting_weights import PEERS

SMALLEST = "ssd_mobilenet_v2_025"


def copy_case(shared, name, folder):
    shutil.copytree(shared / "parity" / name, folder / name, copy_function=shutil.copyfile)
    return folder / name


def scale_tensor(path, name, factor):
    content = bytearray(path.read_bytes())
    (length,) = struct.unpack_from("<Q", content)
    entry = json.loads(content[8 : 8 + length])[name]
    start, end = (8 + length + offset for offset in entry["data_offsets"])
    values = np.frombuffer(memoryview(content)[start:end], {"F32": "<f4", "F64": "<f8"}[entry["dtype"]])
    values *= factor
    path.write_bytes(content)


def test_every_recorded_case_agrees(parity, shared):
    count = len(list(shared.glob("parity/*/expected.safetensors")))
    assert f"{count} of {count} cases agree" in parity(shared / "parity").stdout


@pytest.mark.parametrize(
    ("case", "tensor", "factor"),
    [
        (SMALLEST, "infer/class_logits", 1.001),
        (SMALLEST, "train/features/0", 1.01),
        (SMALLEST, "detections/boxes", 1.001),
        (SMALLEST, "loss/total_loss", 1.001),
        (SMALLEST, "grad/norm", 1.2),
        (SMALLEST, "change/probe", -1),
        (SMALLEST, "infer/box_encodings", np.nan),
        ("learning_rate", "adam/weights", 1.001),
        ("image_resize", "portrait/keep_24_60/image", 1.001),
        ("coco_metrics", "metrics", 1.001),
    ],
)
def test_a_tampered_case_fails(parity, shared, tmp_path, case, tensor, factor):
    scale_tensor(copy_case(shared, case, tmp_path) / "expected.safetensors", tensor, factor)
    output = parity(tmp_path, status=1).stdout
    assert f"FAIL {case}" in output
    assert tensor.split("/")[0] in output


def test_a_case_of_an_unknown_kind_or_without_its_numbers_fails(parity, shared, tmp_path):
    copy_case(shared, "coco_metrics", tmp_path)
    (tmp_path / "empty").mkdir()
    (tmp_path / "unknown").mkdir()
    (tmp_path / "unknown/expected.safetensors").write_bytes(struct.pack("<Q", 2) + b"{}")
    output = parity(tmp_path, status=1).stdout
    assert "FAIL empty" in output
    assert "FAIL unknown" in output
    assert "1 of 3 cases agree" in output


def test_a_model_that_is_not_built_fails(parity, shared, tmp_path):
    config = copy_case(shared, "ssd_mobilenet_v2", tmp_path) / "pipeline.config"
    config.write_text(config.read_text().replace("ssd_mobilenet_v2_keras", "ssd_spaghettinet"))
    assert "config-not-built" in parity(tmp_path, status=1).stdout


def test_a_folder_without_cases_fails(parity, tmp_path):
    assert "no-cases" in parity(tmp_path, status=1).stderr


FURTHER_CASES = [
    SMALLEST,
    "ssd_hard_mining",
    "faster_rcnn_hard_mining",
    "ssd_mobilenet_v1",
    "ssd_mobilenet_v1_fpn",
    "ssd_mobilenet_v1_fpn_depthwise",
    "ssdlite_explicit_padding",
    "ssd_resnet101_v1_fpn",
]


FURTHER_FAMILIES = [
    "efficientdet_d0",
    "efficientdet_b1_attention",
    "centernet_resnet_v1_50_fpn",
    "centernet_resnet_v2_50",
    "centernet_hourglass_32",
    "centernet_hourglass_104",
    "centernet_mobilenet_v2_fpn",
    "faster_rcnn_resnet50_fpn",
]


@pytest.fixture(scope="module")
def further_families(tf_python, shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("families")
    tf_python(
        PEERS / "further_families.py", shared, "--out", folder, "--cases", *FURTHER_FAMILIES, timeout=1800
    )
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("device", ["cpu", "torch-cpu"])
@pytest.mark.parametrize("name", FURTHER_FAMILIES)
def test_a_case_of_another_family_agrees(parity, further_families, name, device):
    parity(further_families, name, f"--device={device}")


@pytest.fixture(scope="module")
def further_cases(tf_python, shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("parity")
    tf_python(PEERS / "further_cases.py", shared, "--out", folder, "--seed", 7, "--cases", *FURTHER_CASES)
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("name", FURTHER_CASES)
def test_a_further_case_on_another_seed_agrees(parity, further_cases, name):
    parity(further_cases, name)
