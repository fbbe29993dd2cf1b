"""EfficientDet, CenterNet and the other later families, through every command that treats them apart."""

import re

import pytest
from jobs import EFFICIENTDET, FASTER_RCNN, FASTER_RCNN_FPN, center_net, optimizer, reduced
from photos import draw_photo
from PIL import Image
from starting_weights import faster_rcnn, ssd, starting_from
from tf_files import differing

MODELS = {
    "efficientdet": EFFICIENTDET,
    "hourglass": center_net(),
    "resnet_v2": center_net("resnet_v2_50"),
    "mobilenet_v3": ssd("ssd_mobilenet_v3_small"),
    "inception_v2": faster_rcnn("faster_rcnn_inception_v2"),
    "faster_rcnn_fpn": FASTER_RCNN_FPN,
}
GENTLY = optimizer(rate=1e-5) + "train_config { batch_size: 2 }"


@pytest.mark.parametrize("name", MODELS)
def test_a_run_resumes_exactly_and_starts_alike_on_the_gpus_executor(job, name):
    job.write(MODELS[name])
    flags = ("--seed=5", "--eval_every_n=0", "--num_train_steps=1")
    first = job.train(*flags, override=GENTLY).json
    other = job.train(*flags, "--device=torch-cpu", run="torch", override=GENTLY).json
    assert other["total_loss"] == pytest.approx(first["total_loss"], rel=2e-3)
    job.train("--eval_every_n=0", "--num_train_steps=2", override=GENTLY)
    unbroken = job.train("--seed=5", "--num_train_steps=2", run="unbroken", override=GENTLY)
    assert unbroken.json["metrics"]["Loss/total_loss"] > 0
    assert not differing(job.saved(), job.saved("unbroken"))


def test_center_net_learns_and_names_its_losses_as_the_original_does(job):
    job.write(center_net())
    metrics = job.train("--num_train_steps=250", override=optimizer("adam", 2e-3)).json["metrics"]
    assert metrics["DetectionBoxes_Precision/mAP@.50IOU"] > 0.9
    parts = [metrics[f"Loss/{name}"] for name in ("object_center", "box/scale", "box/offset")]
    assert metrics["Loss/total_loss"] == pytest.approx(sum(parts))
    assert "Loss/regularization_loss" not in metrics


@pytest.mark.parametrize(("name", "block"), [("efficientdet", "ssd"), ("hourglass", "center_net")])
def test_other_classes_cannot_resume_but_can_be_fine_tuned(job, name, block):
    job.write(MODELS[name]).train("--eval_every_n=0", override=GENTLY)
    more = GENTLY + f"model {{ {block} {{ num_classes: 5 }} }}"
    refusal = job.train("--num_train_steps=4", override=more, status=1).finding("checkpoint-classes")
    assert "with num_classes 3, but the config now has 5" in refusal["message"]
    tuned = job.train("--eval_every_n=0", run="tuned", override=more + starting_from("run", "detection"))
    assert "Starting afresh: the heads" in tuned.stderr


@pytest.mark.parametrize(
    ("model", "fix"),
    [
        (center_net("hourglass_104", 192), "multiples of 128, such as 128 x 128 or 256 x 256"),
        (center_net("resnet_v2_50", 100), "multiples of 32"),
        (EFFICIENTDET.replace("height: 64", "height: 160"), "multiples of 64, such as 128 x 64 or 192 x 64"),
    ],
    ids=["hourglass", "resnet", "efficientdet"],
)
def test_a_size_that_does_not_halve_evenly_is_refused_with_those_that_do(job, model, fix):
    assert fix in job.write(model).train(status=1).finding("config-value")["fix"]


@pytest.mark.parametrize(
    "model",
    [center_net("hourglass_52", 384), EFFICIENTDET.replace(": 64", ": 320")],
    ids=["hourglass", "efficientdet"],
)
def test_plan_suggests_only_sizes_that_suit(job, model):
    printed = (
        job.write(model)
        .boxwright("plan", job.config, "--config_override", "train_config { batch_size: 1 }", cwd=job.folder)
        .stdout
    )
    assert int(re.search(r"height: (\d+)", printed)[1]) % 128 == 0


def without(text, field):
    """The text without every setting of this name."""
    while start := re.search(rf"\b{field}\b\s*:?\s*(\{{|\S+)", text):
        end, depth = start.end(), int(start[1] == "{")
        while depth:
            depth += {"{": 1, "}": -1}.get(text[end], 0)
            end += 1
        text = text[: start.start()] + text[end:]
    return text


def other_tasks(shared):
    paths = sorted((shared / "corpus/configs").rglob("*.config"))
    return [path for path in paths if re.search("mask_rcnn_(resnet|inception)|kpts|deepmac", path.name)]


def test_a_config_for_masks_or_keypoints_passes_once_its_fixes_are_made(job, shared):
    assert len(other_tasks(shared)) > 12
    for path in other_tasks(shared):
        text = reduced(path)
        job.config.write_text(text)
        findings = job.train("--allow=class-out-of-range", status=1).json["findings"]
        errors = [one for one in findings if one["severity"] == "error"]
        assert any("To train the boxes alone" in error["fix"] for error in errors), (path.name, errors)
        for error in errors:
            assert error["fix"].lower().endswith("remove it."), (path.name, error)
            text = without(text, re.sub(r"\[\d+\]", "", error["message"].split()[0].split(".")[-1]))
        job.config.write_text(text)
        job.boxwright("check", job.config, "--allow=class-out-of-range", cwd=job.folder)


def test_faster_rcnn_with_inception_v2_has_no_stride_8(job):
    job.write(FASTER_RCNN.replace('resnet50_keras"', 'inception_v2" first_stage_features_stride: 8'))
    assert job.train(status=1).finding("config-value")["fix"] == "Use 16."


def test_mobilenet_v3_has_no_explicit_padding(job):
    padded = "model { ssd { feature_extractor { use_explicit_padding: true } } }"
    refusal = job.write(MODELS["mobilenet_v3"]).train(override=padded, status=1).finding("config-value")
    assert "use_explicit_padding" in refusal["message"]


@pytest.mark.parametrize(
    ("backbone", "steps", "warns"),
    [("mobilenet_v2_fpn", 400, True), ("mobilenet_v2_fpn", 10000, False), ("hourglass_10", 400, False)],
)
def test_a_run_too_short_for_batch_norms_decay_is_warned_of(job, backbone, steps, warns):
    job.write(center_net(backbone))
    found = job.boxwright("check", job.config, f"--num_train_steps={steps}", "--json", cwd=job.folder).json[
        "findings"
    ]
    fixes = [one["fix"] for one in found if one["code"] == "batch-norm-slow"]
    assert fixes == ["Train for 10000 steps or more."] * warns


def test_an_ssd_pads_once_the_pixels_are_scaled(job, trained):
    """To a MobileNet 1 is white."""
    flat = draw_photo(1).image.resize((64, 48))
    square = Image.new("RGB", (64, 64), "white")
    square.paste(flat)
    flat.save(job.folder / "flat.png")
    square.save(job.folder / "square.png")

    def detect(value):
        padding = f"pad_to_max_dimension: true per_channel_pad_value: {[value] * 3}"
        resizer = f"keep_aspect_ratio_resizer {{ min_dimension: 64 max_dimension: 64 {padding} }}"
        override = f"model {{ ssd {{ image_resizer {{ {resizer} }} }} }}"
        return trained.detect(job.folder / "flat.png", job.folder / "square.png", override=override)

    white = detect(1)
    ours, by_hand = (image["detections"][0]["score"] for image in white.json["images"])
    assert ours == pytest.approx(by_hand, abs=1e-5)
    assert not white.findings("resizer-pad-value")
    assert detect(255).finding("resizer-pad-value")


def test_a_detector_that_pads_pixels_takes_no_negative_level(job):
    padding = "pad_to_max_dimension: true per_channel_pad_value: [-1, 0, 0]"
    job.write(FASTER_RCNN.replace("max_dimension: 80", f"max_dimension: 80 {padding}"))
    assert "per_channel_pad_value" in job.train(status=1).finding("config-value")["message"]


def test_an_efficientdet_without_a_bifpn_block_has_the_originals(job):
    model = EFFICIENTDET.replace(": 64", ": 128").replace("max_level: 6", "max_level: 7")
    own = "bifpn { max_level: 7 num_iterations: 2 num_filters: 24 }"
    assert own in model
    for run, bifpn in (("absent", ""), ("written", "bifpn { num_iterations: 3 num_filters: 64 }")):
        job.write(model.replace(own, bifpn))
        job.train("--seed=5", "--eval_every_n=0", "--num_train_steps=1", run=run, override=GENTLY)
    assert not differing(job.saved("absent"), job.saved("written"))


def test_center_nets_earlier_name_for_fine_tuning_is_taken(job):
    job.write(center_net()).train("--eval_every_n=0", override=GENTLY)
    tuned = job.train("--eval_every_n=0", run="tuned", override=GENTLY + starting_from("run", "fine_tune"))
    assert "Starting afresh: the heads" in tuned.stderr


@pytest.mark.parametrize(
    ("model", "old", "new", "fix"),
    [
        (EFFICIENTDET, "batch_norm {", "sync_batch_norm {", "Rename it to batch_norm"),
        (EFFICIENTDET, "faster_rcnn_box_coder", "keypoint_box_coder", "To train the boxes alone"),
        (center_net(), "max_box", "keypoint_weights_for_center: [1] max_box", "To train the boxes alone"),
    ],
    ids=["sync", "coder", "centre"],
)
def test_a_setting_that_is_not_built_has_a_fix_that_keeps_the_model(job, model, old, new, fix):
    refusals = job.write(model.replace(old, new)).train(status=1).findings("config-not-built")
    assert refusals
    assert all(fix in refusal["fix"] for refusal in refusals)
