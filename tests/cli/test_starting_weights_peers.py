"""Weights that other libraries wrote give here what they give there."""

import os
import re
import shutil
from pathlib import Path

import pytest
from jobs import EFFICIENTDET, Job
from starting_weights import PEERS, faster_rcnn, ssd, starting_from, write_case
from tf_files import read_checkpoint

pytestmark = pytest.mark.slow

MOBILENET = ssd("ssd_mobilenet_v2_keras")
RESNET_FPN = ssd("ssd_resnet50_v1_fpn_keras")
INCEPTION = faster_rcnn("faster_rcnn_inception_resnet_v2_keras")

# The model, and the weights on the hub. Without those, the peer saves random ones.
TORCH_CASES = {
    "timm_resnet": (RESNET_FPN, "timm/resnet50.a1_in1k"),
    "timm_resnet_stride_16": (faster_rcnn("faster_rcnn_resnet50_keras"), "timm/resnet50.a1_in1k"),
    "timm_resnet_stride_8": (faster_rcnn("faster_rcnn_resnet50_keras", 8), "timm/resnet50.a1_in1k"),
    "transformers_resnet": (RESNET_FPN, "microsoft/resnet-50"),
    "timm_mobilenet_v2": (ssd("ssd_mobilenet_v2_fpn_keras"), "timm/mobilenetv2_100.ra_in1k"),
    "timm_inception_resnet": (INCEPTION, "timm/inception_resnet_v2.tf_in1k"),
    "timm_efficientnet": (EFFICIENTDET, "timm/tf_efficientnet_b0.ns_jft_in1k"),
    "random_timm_inception_resnet": (INCEPTION, None),
    "random_timm_mobilenet_v2_140": (ssd("ssd_mobilenet_v2_keras", 1.4), None),
    "random_timm_mobilenet_v2_050": (ssd("ssd_mobilenet_v2_keras", 0.5), None),
    "random_torchvision_resnet101": (ssd("ssd_resnet101_v1_fpn_keras"), None),
    "random_torchvision_mobilenet_v2": (MOBILENET, None),
    "random_transformers_mobilenet_v2": (MOBILENET, None),
    "random_transformers_mobilenet_v1_075": (ssd("ssd_mobilenet_v1_keras", 0.75), None),
}


@pytest.fixture(scope="module")
def torch_cases(boxwright, torch_python, tmp_path_factory):
    folder = tmp_path_factory.mktemp("torch")
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "boxwright/hub"
    for name, (model, repository) in TORCH_CASES.items():
        job = write_case(
            Job(boxwright, folder / name), model, f"hf://{repository}" if repository else "weights"
        )
        if repository:
            if not (cache / repository / "main/model.safetensors").exists():
                job.train("--eval_every_n", 0)
            (job.folder / "weights").symlink_to(cache / repository / "main")
    torch_python(PEERS / "torch_backbones.py", folder)
    yield folder
    shutil.rmtree(folder)


@pytest.mark.parametrize("name", TORCH_CASES)
def test_a_pytorch_backbone_gives_the_features_of_its_library(parity, torch_cases, name):
    parity(torch_cases, name)


def test_weights_that_tensorflow_trained_stay_of_use_to_the_original(boxwright, torch_cases):
    result = Job(boxwright, torch_cases / "random_transformers_mobilenet_v2").train("--eval_every_n", 0)
    assert result.finding("weights-portable")


THIN = ("depth_multiplier: 1.0", "depth_multiplier: 0.35")
EXPLICIT = ("min_depth: 16", "min_depth: 16 use_explicit_padding: true")
RESNET_FPN_TF1 = "ssd_resnet50_v1_fpn_shared_box_predictor_640x640_coco14_sync"
V1_FPN_TF1 = "ssd_mobilenet_v1_fpn_shared_box_predictor_640x640_coco14_sync"
INCEPTION_TF1 = "faster_rcnn_inception_resnet_v2_atrous_coco"

# The zoo's config, the type of checkpoint, and edits of the config.
SLIM_CASES = {
    "mobilenet_v1": ("ssd_mobilenet_v1_0.75_depth_300x300_coco14_sync", "full"),
    "mobilenet_v1_classifier": ("ssd_mobilenet_v1_coco", "classification", THIN, EXPLICIT),
    "mobilenet_v1_fpn": (V1_FPN_TF1, "full", THIN, ("min_depth: 16", "use_depthwise: true")),
    "mobilenet_v2": ("ssd_mobilenet_v2_coco", "full"),
    "mobilenet_v2_lite": ("ssdlite_mobilenet_v2_coco", "full", THIN, EXPLICIT),
    "mobilenet_v2_fpnlite": (
        "ssd_mobilenet_v2_fpnlite_quantized_shared_box_predictor_256x256_depthmultiplier_75_coco14_sync",
        "full",
    ),
    "resnet_fpn": (RESNET_FPN_TF1, "full", ("depth_multiplier: 1.0", "depth_multiplier: 0.2")),
    "resnet_stride_16": ("faster_rcnn_resnet50_coco", "full"),
    "resnet_stride_8_classifier": ("faster_rcnn_resnet101_atrous_coco", "classification"),
    "mobilenet_v3_large": ("ssdlite_mobilenet_v3_large_320x320_coco", "full"),
    "mobilenet_v3_small": ("ssdlite_mobilenet_v3_small_320x320_coco", "full", THIN),
    "inception_v2": ("ssd_inception_v2_coco", "full"),
    "inception_v2_two_stages": ("faster_rcnn_inception_v2_coco", "full"),
    "inception_v2_classifier": ("faster_rcnn_inception_v2_coco", "classification"),
    "inception_stride_8": (INCEPTION_TF1, "full"),
    "inception_stride_16_classifier": (INCEPTION_TF1, "classification", ("stride: 8", "stride: 16")),
}


def small_tf1_model(config, edits):
    model = re.search(r"^model \{.*?^\}", config.read_text(), re.MULTILINE | re.DOTALL)[0]
    size = "height: 160 width: 192" if "fpn" in config.name else "height: 100 width: 118"
    model = re.sub(r"\w+_resizer \{[^{}]*\}", f"fixed_shape_resizer {{ {size} }}", model)
    model = re.sub(r"num_classes: \d+", "num_classes: 3", model)
    model = re.sub(
        r"first_stage_max_proposals: \d+", "first_stage_max_proposals: 2 second_stage_batch_size: 2", model
    )
    for old, new in edits:
        assert old in model
        model = model.replace(old, new)
    return model


@pytest.fixture(scope="module")
def slim_cases(boxwright, tf_python, shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("slim")
    for name, (config, kind, *edits) in SLIM_CASES.items():
        model = small_tf1_model(shared / f"corpus/configs/zoo/tf1/{config}.config", edits)
        write_case(Job(boxwright, folder / name), model, "model.ckpt", kind)
    nets = os.environ.get("BOXWRIGHT_SLIM") or pytest.fail(
        "BOXWRIGHT_SLIM is not set; use `./run test --full`"
    )
    tf_python(PEERS / "slim_detectors.py", folder, env=os.environ | {"PYTHONPATH": nets})
    yield folder
    shutil.rmtree(folder)


@pytest.mark.parametrize("name", SLIM_CASES)
def test_a_tf1_checkpoint_gives_the_outputs_of_slim(parity, slim_cases, name):
    parity(slim_cases, name)


KERAS_MODELS = {
    "mobilenet_v1": ssd("ssd_mobilenet_v1_keras", 0.5),
    "mobilenet_v2_fpn": ssd("ssd_mobilenet_v2_fpn_keras", 0.25),
    # The original builds this pyramid whatever the config says.
    "resnet_fpn": ssd("ssd_resnet50_v1_fpn_keras", 0.25)
    .replace("max_level: 5 additional_layer_depth: 32", "")
    .replace("num_layers: 3", "num_layers: 5"),
    "faster_rcnn_resnet": faster_rcnn("faster_rcnn_resnet50_keras"),
    "faster_rcnn_inception": INCEPTION,
}


@pytest.fixture(scope="module")
def keras_cases(boxwright, tf_python, tmp_path_factory):
    folder = tmp_path_factory.mktemp("keras")
    for name, model in KERAS_MODELS.items():
        Job(boxwright, folder / name).write(model)
    tf_python(PEERS / "keras_checkpoints.py", folder)
    yield folder
    shutil.rmtree(folder)


@pytest.mark.parametrize(
    ("checkpoint", "kind", "classes", "loaded"),
    [
        ("classifier-1", "classification", 3, "classification_backbone|_feature_extractor_for"),
        ("detector-1", "detection", 3, "_feature_extractor"),
        ("detector-1", "full", 3, ""),
        ("detector-1", "full", 5, r"^(?!model/_box_predictor.*/class_pred|model/_mask_rcnn)"),
    ],
    ids=["classification", "detection", "full", "more_classes"],
)
@pytest.mark.parametrize("name", KERAS_MODELS)
def test_a_tf2_checkpoint_loads_what_its_type_says(
    boxwright, keras_cases, name, checkpoint, kind, classes, loaded
):
    job = Job(boxwright, keras_cases / name)
    detector = "faster_rcnn" if "faster_rcnn" in name else "ssd"
    override = starting_from(checkpoint, kind) + f"model {{ {detector} {{ num_classes: {classes} }} }}"
    result = job.train(
        "--num_train_steps", 1, "--eval_every_n", 0, override=override + "train_config { batch_size: 1 }"
    )
    ours, theirs = job.first_saved(), read_checkpoint(job.folder / "detector-1")
    shutil.rmtree(job.folder / "run")

    same = {path for path, values in theirs.items() if ours[path].tobytes() == values.tobytes()}
    assert same == {path for path in theirs if re.search(loaded, path)}
    assert bool(result.findings("checkpoint-heads-afresh")) == (classes != 3)
