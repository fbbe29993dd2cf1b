"""Exported models, run by TensorFlow, ONNX Runtime, LiteRT and MediaPipe, against `detect`."""

import shutil
import zipfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from hosts import Namespace
from jobs import EFFICIENTDET, FASTER_RCNN, FASTER_RCNN_FPN, Job, center_net, optimizer
from photos import IDS, draw_photo, overlap
from PIL import Image
from starting_weights import PEERS, faster_rcnn, ssd, starting_from

TOLERANCE = 1e-3
BOTH = "--format=saved_model,onnx"
ALL = ("--format=saved_model,onnx,tflite", "--ssd_use_regular_nms", "--max_detections=40")
KEEP_ASPECT = "keep_aspect_ratio_resizer { min_dimension: 60 max_dimension: 72 %s }"
PADDED = KEEP_ASPECT % "pad_to_max_dimension: true per_channel_pad_value: [60, 130, 90]"
PADDED_ONCE_SCALED = PADDED.replace("[60, 130, 90]", "[-0.5, 0.2, 0]")


def resizer(settings, family="ssd"):
    return f"model {{ {family} {{ image_resizer {{ {settings} }} }} }}"


def suppression(settings, family="ssd"):
    field = "post_processing" if family == "ssd" else "second_stage_post_processing"
    return f"model {{ {family} {{ {field} {{ batch_non_max_suppression {{ {settings} }} }} }} }}"


def briefly(steps, rate, kind="momentum"):
    return optimizer(kind, rate) + f"train_config {{ batch_size: 2 num_steps: {steps} }}"


# An SSD is trained until its scores differ. A Faster R-CNN's do from the start.
UNTRAINED, A_LITTLE, LONGER = briefly(1, 1e-9), briefly(40, 1e-3), briefly(150, 0.02)
# Until the moving statistics have caught up.
SETTLED = briefly(500, 1e-3, "adam")
# The model, and what training is told.
MODELS = {
    "rcnn": (FASTER_RCNN, UNTRAINED),
    "rcnn_fpn": (FASTER_RCNN_FPN, UNTRAINED),
    "fpnlite": (
        ssd("ssd_mobilenet_v2_fpn_keras", 0.25)
        .replace("160", "75")
        .replace("fpn {", "use_depthwise: true pad_to_multiple: 32 fpn {"),
        LONGER,
    ),
    "v1_multiple": (
        ssd("ssd_mobilenet_v1_fpn_keras", 0.25).replace("fpn {", "pad_to_multiple: 64 fpn {"),
        LONGER,
    ),
    "resnet_fpn": (ssd("ssd_resnet50_v1_fpn_keras"), A_LITTLE),
    "timm": (ssd("ssd_mobilenet_v2_keras"), A_LITTLE + starting_from("hf://timm/mobilenetv2_100.ra_in1k")),
    "timm_rcnn": (
        faster_rcnn("faster_rcnn_resnet50_keras", 8),
        UNTRAINED + starting_from("hf://timm/resnet50.tv_in1k"),
    ),
    "inception": (
        faster_rcnn("faster_rcnn_inception_resnet_v2_keras").replace("size: 4 max", "size: 10 max"),
        UNTRAINED,
    ),
    "inception_v2": (ssd("ssd_inception_v2", 0.25).replace("160", "75"), LONGER),
    "mobilenet_v3": (ssd("ssd_mobilenet_v3_small").replace("160", "75"), LONGER),
    "efficientdet": (EFFICIENTDET, SETTLED),
    "hourglass": (center_net(), briefly(60, 1e-3, "adam")),
    "resnet_v2": (center_net("resnet_v2_50"), UNTRAINED),
    "center_resnet_fpn": (
        center_net("resnet_v1_50_fpn"),
        UNTRAINED + starting_from("hf://timm/resnet50.tv_in1k"),
    ),
    "center_mobilenet": (center_net("mobilenet_v2_fpn"), UNTRAINED),
}
# The model, a change to it, and the flags of `export`.
QUICK = {
    "ssd": ("ssd", "", ALL),
    "padded": ("ssd", resizer(PADDED_ONCE_SCALED), [BOTH]),
    "nearest": ("ssd", resizer("fixed_shape_resizer { resize_method: NEAREST_NEIGHBOR }"), [BOTH]),
    "area": ("ssd", resizer("fixed_shape_resizer { resize_method: AREA }"), []),
    "agnostic": ("ssd", suppression("use_class_agnostic_nms: true"), [BOTH]),
    "nothing": ("ssd", suppression("score_threshold: 1"), ALL),
    "floats": ("ssd", "", [BOTH, "--input_type=float_image_tensor"]),
    "encoded": ("ssd", "", ["--input_type=encoded_image_string_tensor"]),
    "tf_example": ("ssd", "", ["--input_type=tf_example"]),
    "fpnlite": ("fpnlite", "", ALL),
    "rcnn": ("rcnn", "", [BOTH]),
    "efficientdet": ("efficientdet", "", ALL),
    "hourglass": ("hourglass", "", [BOTH]),
}
SLOW = {
    "bicubic": ("ssd", resizer("fixed_shape_resizer { resize_method: BICUBIC }"), [BOTH]),
    "rcnn_padded": ("rcnn", resizer(PADDED, "faster_rcnn"), [BOTH]),
    "rcnn_agnostic": ("rcnn", suppression("use_class_agnostic_nms: true", "faster_rcnn"), [BOTH]),
    "v1_multiple": ("v1_multiple", "", ALL),
    "resnet_fpn": ("resnet_fpn", "", ALL),
    "timm": ("timm", "", ALL),
    "timm_rcnn": ("timm_rcnn", "", [BOTH]),
    "inception": ("inception", "", [BOTH]),
    "rcnn_fpn": ("rcnn_fpn", "", [BOTH]),
    "inception_v2": ("inception_v2", "", ALL),
    "mobilenet_v3": ("mobilenet_v3", "", ALL),
    "hourglass_padded": ("hourglass", resizer(PADDED, "center_net"), [BOTH]),
    "resnet_v2": ("resnet_v2", "", [BOTH]),
    "center_resnet_fpn": ("center_resnet_fpn", "", [BOTH]),
    "center_mobilenet": ("center_mobilenet", "", [BOTH]),
}


def export(job, out, *flags, **options):
    """The config is the run's own."""
    return job.boxwright(
        "export", "--model_dir", job.folder / "run", "--out", out, "--json", *flags, **options
    )


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """Of several shapes, and noisy, so that no two places score alike."""
    folder = tmp_path_factory.mktemp("photos")
    for number, size in enumerate([(100, 112), (120, 96), (201, 97), (53, 71)]):
        pixels = np.asarray(draw_photo(number).image.resize(size), float)
        noisy = np.uint8(np.clip(pixels + np.random.default_rng(number).normal(0, 6, pixels.shape), 0, 255))
        Image.fromarray(noisy).save(folder / f"{number}.png")
    return folder


def run_cases(cases, trained, runtimes_python, photos, folder):
    """For each case, what `detect` finds and what each runtime gives."""
    jobs, found = {"ssd": trained}, {}
    for name, (model, override, flags) in cases.items():
        if model not in jobs:
            jobs[model] = Job(trained.boxwright, folder / f"job-{model}").write(MODELS[model][0])
            jobs[model].train("--eval_every_n=0", override=MODELS[model][1])
        export(jobs[model], folder / name, "--config_override", override, *flags)
        images = jobs[model].detect(photos, "--min_score=0", override=override).json["images"]
        found[name] = [image["detections"] for image in images]
    results = runtimes_python(PEERS / "run_exports.py", photos, *cases, cwd=folder).json
    return {name: (found[name], results[name]) for name in cases}


@pytest.fixture(scope="module")
def quick(trained, runtimes_python, photos, tmp_path_factory):
    return run_cases(QUICK, trained, runtimes_python, photos, tmp_path_factory.mktemp("quick"))


@pytest.fixture(scope="module")
def slow(trained, runtimes_python, photos, tmp_path_factory):
    return run_cases(SLOW, trained, runtimes_python, photos, tmp_path_factory.mktemp("slow"))


def rows_of(outputs, runtime):
    """Class, score and box. TFLite counts classes from 0, and leaves boxes unclipped."""
    count = int(outputs["num_detections"][0])
    classes, scores, boxes = (
        np.array(outputs[f"detection_{name}"][0]) for name in ("classes", "scores", "boxes")
    )
    if not runtime.endswith(".tflite"):
        return np.column_stack([classes, scores, boxes])[:count]
    rows = np.column_stack([classes + 1, scores, boxes.clip(0, 1)])[:count]
    return rows[(rows[:, 4] > rows[:, 2]) & (rows[:, 5] > rows[:, 3])]


@pytest.mark.parametrize("case", [*QUICK, *(pytest.param(name, marks=pytest.mark.slow) for name in SLOW)])
def test_every_runtime_gives_what_detect_gives(request, case):
    found, results = request.getfixturevalue("quick" if case in QUICK else "slow")[case]
    assert all(found) if case != "nothing" else not any(found)
    assert {"called", "signature", "served"} <= set(results)
    for runtime, all_outputs in results.items():
        for detections, outputs in zip(found, all_outputs, strict=True):
            rows = rows_of(outputs, runtime)
            assert len(rows) == len(detections) or (
                runtime.endswith(".tflite") and len(rows) > len(detections) == 10
            )
            for one in detections:
                wanted = [one["class_id"], one["score"], *one["box"]]
                assert np.abs(rows - wanted).max(axis=1).min() < TOLERANCE, (runtime, wanted, rows)
            assert sorted(rows[:, 1], reverse=True) == list(rows[:, 1])


@pytest.mark.parametrize("runtime", ["called", "model.onnx"])
def test_an_ssd_has_the_originals_other_outputs_and_padding(quick, runtime):
    outputs = {name: np.array(value)[0] for name, value in quick["ssd"][1][runtime][0].items()}
    anchors = np.int64(outputs["detection_anchor_indices"])
    scores = outputs["detection_multiclass_scores"]
    assert np.array_equal(scores, outputs["raw_detection_scores"][anchors])
    assert np.array_equal(
        scores[range(10), np.int64(outputs["detection_classes"])], outputs["detection_scores"]
    )
    assert np.allclose(outputs["raw_detection_boxes"][anchors].clip(0, 1), outputs["detection_boxes"])
    empty = quick["nothing"][1][runtime][0]
    assert empty["detection_classes"] == [[1] * 10]
    assert not np.any(empty["detection_boxes"])
    assert not np.any(empty["detection_multiclass_scores"])


@pytest.fixture(scope="module")
def lite(trained, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lite")
    export(trained, folder, "--format=tflite,tflite_int8")
    return folder


def assert_finds_the_fruit(detections, number):
    truth = draw_photo(number).boxes
    assert sorted(one["class"] for one in detections) == sorted(truth)
    assert all(overlap(one["box"], truth[one["class"]]) > 0.6 for one in detections)


def test_int8_finds_what_floats_find(lite, runtimes_python, photos):
    results = runtimes_python(PEERS / "run_exports.py", photos, lite).json[str(lite)]
    for plain, narrow in zip(results["model.tflite"], results["model_int8.tflite"], strict=True):
        rows = rows_of(narrow, ".tflite")
        for row in rows_of(plain, ".tflite")[:2]:
            assert np.abs(rows - row).max(axis=1).min() < 0.1
    plain, narrow = (max(one["detection_scores"][0][0] for one in results[name]) for name in sorted(results))
    assert narrow == pytest.approx(plain, abs=0.03)
    assert (lite / "model_int8.tflite").stat().st_size < (lite / "model.tflite").stat().st_size * 0.7


@pytest.mark.slow
@pytest.mark.parametrize("model", ["efficientdet", "inception_v2", "mobilenet_v3"])
def test_int8_of_the_other_layers_scores_as_floats_do(job, runtimes_python, photos, tmp_path, model):
    job.write(MODELS[model][0]).train("--eval_every_n=0", override=SETTLED + "train_config { batch_size: 6 }")
    export(job, tmp_path / "out", "--format=tflite,tflite_int8")
    results = runtimes_python(PEERS / "run_exports.py", photos, "out", cwd=tmp_path).json["out"]
    for plain, narrow in zip(results["model.tflite"], results["model_int8.tflite"], strict=True):
        assert np.abs(rows_of(narrow, ".tflite") - rows_of(plain, ".tflite")[0]).max(axis=1).min() < 0.15


def test_tflite_carries_its_labels(lite):
    with zipfile.ZipFile(lite / "model.tflite") as archive:
        assert archive.read("labels.txt") == (lite / "labels.txt").read_bytes()
    assert (lite / "labels.txt").read_text().splitlines() == list(IDS)


@pytest.mark.slow
def test_mediapipe_finds_and_names_the_fruit(lite, runtimes_python, photos):
    # With no network, since it would report its use.
    with ExitStack() as stack:
        python = Namespace(stack).running(runtimes_python)
        for detections in python(PEERS / "run_mediapipe.py", photos / "0.png", *lite.glob("*.tflite")).json:
            assert_finds_the_fruit(detections, 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "programs"),
    [
        (["--format=saved_model,onnx,tflite,tflite_int8"], 4),
        ([BOTH, "--input_type=float_image_tensor"], 2),
        (["--input_type=encoded_image_string_tensor"], 1),
        (["--input_type=tf_example"], 1),
    ],
)
def test_the_printed_programs_run(trained, runtimes_python, tmp_path, flags, programs):
    draw_photo(0).image.save(tmp_path / "photo.jpg")
    words = ("export", "--model_dir", trained.folder / "run", "--out", 'a "b"', *flags)
    printed = runtimes_python("-c", trained.boxwright(*words, cwd=tmp_path).stdout, cwd=tmp_path).stdout
    assert sorted(line.split()[0] for line in printed.splitlines()) == sorted(
        [*draw_photo(0).boxes] * programs
    )


def test_the_originals_command_line_gives_a_folder_that_detect_takes(trained, photos, tmp_path):
    words = ["--input_type", "image_tensor", "--pipeline_config_path", trained.config]
    words += [
        "--trained_checkpoint_dir",
        trained.folder / "run",
        "--output_directory",
        tmp_path / "out",
        "--json",
    ]
    result = trained.boxwright("export", *words)
    assert "Using the best checkpoint" in result.stderr
    assert [Path(file).name for file in result.json["files"]] == [
        "saved_model",
        "labels.txt",
        "checkpoint",
        "pipeline.config",
    ]
    moved = shutil.move(tmp_path / "out", tmp_path / "moved")
    assert trained.detect(photos, run=moved).json["images"] == trained.detect(photos).json["images"]


def test_moving_averages_are_what_is_exported(job, photos, tmp_path):
    override = (
        "train_config { optimizer { use_moving_average: true } } eval_config { use_moving_averages: true }"
    )
    job.train(override=override)
    export(job, tmp_path / "out")
    exported = job.detect(photos, "--min_score=0", run=tmp_path / "out").json
    assert exported["images"] == job.detect(photos, "--min_score=0").json["images"]
    assert not [finding for finding in exported["findings"] if finding["code"] == "checkpoint-no-averages"]


def test_an_export_repeats_and_tells_of_what_an_earlier_one_left(trained, tmp_path):
    export(trained, tmp_path, *ALL)
    files = [tmp_path / name for name in ("model.onnx", "saved_model/saved_model.pb")]
    before = [file.read_bytes() for file in files]
    again = export(trained, tmp_path, BOTH, "--max_detections=3")
    assert [file.read_bytes() for file in files] == before
    assert again.finding("export-left-over")["where"].endswith("model.tflite")
    assert again.finding("flag-no-effect")["where"] == "--max_detections"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--format=saved_model,tflite", "--config_override", resizer(PADDED)], "fixed_shape_resizer"),
        (["--config_override", resizer(KEEP_ASPECT % "")], "one size"),
        ([BOTH, "--config_override", resizer("fixed_shape_resizer { resize_method: AREA }")], "AREA"),
        ([BOTH, "--input_type=tf_example"], "pixels"),
    ],
)
def test_what_a_format_cannot_hold_is_refused_with_nothing_written(trained, tmp_path, flags, cause):
    assert (
        cause in export(trained, tmp_path / "out", *flags, status=1).finding("export-unsupported")["message"]
    )
    assert not (tmp_path / "out").exists()


def test_a_runs_folder_is_not_exported_into_nor_faster_rcnn_to_tflite(job, tmp_path):
    job.write(FASTER_RCNN).train(
        "--num_train_steps=1", "--eval_every_n=0", override="train_config { batch_size: 1 }"
    )
    assert export(job, job.folder / "run", status=1).finding("export-folder")
    assert (
        "SSD"
        in export(job, tmp_path / "out", "--format=tflite", status=1).finding("export-unsupported")["message"]
    )


@pytest.mark.parametrize("name", ["labels.txt", "checkpoint/ckpt-0.index", "saved_model/saved_model.pb"])
def test_no_file_of_anothers_is_overwritten(trained, tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    assert export(trained, tmp_path, "--side_input_shapes=", status=1).finding("export-folder")
    assert [path.read_text() for path in tmp_path.rglob("*") if path.is_file()] == ["mine"]
