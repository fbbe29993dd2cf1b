"""Runs pass between Boxwright and the original, and both give a checkpoint the same scores."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from jobs import FASTER_RCNN, SSD, Job, optimizer, reduced
from photos import draw_examples, draw_photo
from tf_files import differing, read_checkpoint, read_events, write_records

SLOT = "/.OPTIMIZER_SLOT/"


@pytest.fixture
def original(tf_python):
    def run(*words, cwd=None):
        result = tf_python(Path(__file__).parent / "peers/original.py", *words, cwd=cwd)
        return json.loads(result.stdout.splitlines()[-1])

    return run


def joined(tensors, paths):
    return np.concatenate([tensors[path] for path in sorted(paths)])


def assert_same_step(start, ours, theirs, tolerance):
    """Both moved the weights alike, and have the same state in the optimiser."""
    assert ours["step"] == theirs["step"] == start["step"] + 1
    slots = {path for path in theirs if SLOT in path}
    weights = {path for path in theirs if path.startswith("model/")} - slots
    assert {path for path in ours if path.startswith("model/")} == weights | slots
    before = joined(start, weights)
    pairs = {"weights": [joined(side, weights) - before for side in (ours, theirs)]}
    for name in {path.rpartition("/")[2] for path in slots}:
        paths = {path for path in slots if path.endswith("/" + name)}
        pairs[name] = [joined(side, paths) for side in (ours, theirs)]
    for name, (found, expected) in pairs.items():
        assert np.linalg.norm(found - expected) < tolerance * np.linalg.norm(expected), name


def test_we_go_on_from_the_originals_recorded_checkpoints(boxwright, shared, tmp_path):
    job = Job(boxwright, shutil.copytree(shared / "parity/ssd_mobilenet_v2_025", tmp_path / "job"))
    job.train("--num_train_steps=1")
    theirs = job.saved("train_checkpoint")
    assert_same_step(job.first_saved(), job.saved(), theirs, 0.05)
    for run in ("run", "train_checkpoint"):
        resumed = job.train("--num_train_steps=2", run=run)
        assert "at step 1" in resumed.stderr
        assert not resumed.findings("checkpoint-no-optimizer")
    assert job.evaluate(run="checkpoint").json["photos"] == 2
    # The job's folder is laid out as an exported model is.
    draw_photo(0).image.save(tmp_path / "photo.png")
    assert job.detect(tmp_path / "photo.png", "--min_score=0", run=".").json["images"][0]["detections"]


@pytest.mark.slow
def test_the_original_restores_every_variable_of_each_family(job, shared, original):
    names = [
        "zoo/tf2/ssd_mobilenet_v2_fpnlite_320x320_coco17_tpu-8",
        "zoo/tf2/ssd_mobilenet_v1_fpn_640x640_coco17_tpu-8",
        "zoo/tf2/ssd_resnet50_v1_fpn_640x640_coco17_tpu-8",
        "zoo/tf2/faster_rcnn_resnet50_v1_640x640_coco17_tpu-8",
        "zoo/tf2/faster_rcnn_resnet50_v1_fpn_640x640_coco17_tpu-8",
        "zoo/tf2/ssd_efficientdet_d0_512x512_coco17_tpu-8",
        "users/hands-centernet_resnet_v2_50",
        "zoo/tf1/ssdlite_mobilenet_v1_coco",
        "users/amoeba-faster_rcnn_inception_resnet_v2_keras",
    ]
    runs = [job.folder / Path(name).name for name in names]
    for name, run in zip(names, runs, strict=True):
        # The original's ResNet pyramid takes nothing smaller.
        text = reduced(shared / f"corpus/configs/{name}.config", side=160)
        job.config.write_text(text.replace("'ssd_mobilenet_v1'", "'ssd_mobilenet_v1_keras'"))
        normed = "model { faster_rcnn { first_stage_box_predictor_conv_hyperparams { batch_norm {} } } }"
        # One has fewer classes than the photos.
        job.train(
            "--num_train_steps=1",
            "--eval_every_n=0",
            "--allow=class-out-of-range",
            run=run,
            override=normed * ("resnet50_v1_640" in name),
        )
    original("resave", *runs)
    for run in runs:
        ours = {path: values for path, values in job.saved(run).items() if SLOT not in path}
        weights = {path: values for path, values in ours.items() if path.startswith("model/")}
        assert not differing(weights, read_checkpoint(run / "resaved")), run.name
        shutil.rmtree(run)


def without_chance(job, model, settings):
    """Every step sees the same batch, and nothing is drawn at random."""
    job.write(model)
    text = job.config.read_text().replace("use_dropout: true", "use_dropout: false")
    lines = [line for line in text.splitlines() if "data_augmentation_options" not in line]
    job.config.write_text("\n".join([*lines, "train_input_reader { shuffle: false }", settings]))
    examples = draw_examples(4)
    # One box has two classes.
    for key, values in examples[0].items():
        if key.startswith("image/object/bbox/"):
            values[1] = values[0]
    write_records(job.folder / "train.record", examples)


MERGING = "train_config { merge_multiple_label_boxes: true }"
PADDED_SSD = SSD.replace("height: 64 width: 64", "height: 70 width: 90").replace(
    "num_layers: 3\n", "num_layers: 3 pad_to_multiple: 32\n"
)
SQUARE_SSD = SSD.replace(
    "fixed_shape_resizer { height: 64 width: 64",
    "keep_aspect_ratio_resizer { min_dimension: 80 max_dimension: 80 pad_to_max_dimension: true",
)
# The original pads no batch by itself, and its samplers must be left no choice.
PADDED_FASTER_RCNN = FASTER_RCNN.replace(
    "max_dimension: 80", "max_dimension: 80 pad_to_max_dimension: true"
).replace("second_stage_batch_size: 4", "second_stage_batch_size: 6 second_stage_balance_fraction: 1")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "settings"),
    [
        pytest.param(SSD, optimizer("momentum", 0.002), id="ssd-momentum"),
        pytest.param(PADDED_SSD, optimizer("adam", 0.0002), id="padded-ssd-adam"),
        pytest.param(SQUARE_SSD, optimizer("momentum", 0.002), id="square-ssd-momentum"),
        pytest.param(SSD, optimizer("rms_prop", 0.01) + MERGING, id="merging-ssd-rms_prop"),
        pytest.param(PADDED_FASTER_RCNN, optimizer("momentum", 1e-6), id="faster_rcnn-momentum"),
    ],
)
def test_each_resumes_the_others_run(job, original, model, settings):
    without_chance(job, model, settings)
    job.train("--num_train_steps=4", "--eval_every_n=0")
    start = job.saved()
    folder = shutil.copytree(
        job.folder / "run", job.folder / "theirs", ignore=shutil.ignore_patterns("train")
    )
    logged = original("train", job.config, folder, 6, cwd=job.folder)
    fifth, sixth = (read_checkpoint(folder / name) for name in ("ckpt-3", "ckpt-4"))

    job.train("--num_train_steps=5", "--eval_every_n=0")
    assert_same_step(start, job.saved(), fifth, 0.05)
    ours = read_events(job.folder / "run/train")
    assert ours.keys() == logged.keys()
    for tag in logged.keys() - {"steps_per_sec", "train_input_images"}:
        assert ours[tag][5] == pytest.approx(logged[tag]["5"], rel=1e-3), tag

    (folder / "checkpoint").write_text('model_checkpoint_path: "ckpt-3"')
    resumed = job.train("--num_train_steps=6", "--eval_every_n=0", run="theirs")
    assert not resumed.findings("checkpoint-no-optimizer")
    assert_same_step(fifth, job.saved("theirs"), sixth, 0.05)


def assert_same_scores(job, original):
    ours = job.evaluate().json
    shutil.rmtree(job.folder / "run/eval")
    scores = original("eval", job.config, job.folder / "run", cwd=job.folder)
    theirs = {tag: series[str(ours["step"])] for tag, series in scores.items()}
    assert ours["metrics"] == pytest.approx(theirs, rel=1e-3, abs=1e-4)


@pytest.mark.slow
def test_both_give_an_ssd_the_same_scores(job, trained, original):
    shutil.copytree(trained.folder / "run", job.folder / "run")
    write_records(job.folder / "test.record", draw_examples(60)[20:])
    names = ["coco", "pascal_voc", "weighted_pascal_voc", "oid_V2"]
    metrics = " ".join(f'metrics_set: "{name}_detection_metrics"' for name in names)
    # All but its COCO scores take the rows that pad the ground truth for objects of the first class.
    job.edit("tf_record_input_reader", "max_number_of_boxes: 2 tf_record_input_reader")
    job.config.write_text(f"{job.config.read_text()} eval_config {{ {metrics} }}")
    assert_same_scores(job, original)


@pytest.mark.slow
def test_both_give_a_faster_rcnn_the_same_scores(job, original):
    job.write(FASTER_RCNN)
    job.train("--num_train_steps=10", "--eval_every_n=0", override=optimizer("adam", 1e-5))
    assert_same_scores(job, original)


@pytest.mark.slow
def test_tensorboard_reads_our_events(trained, original):
    train = original("events", trained.folder / "run/train")
    assert train.keys() == read_events(trained.folder / "run/train").keys()
    assert train["learning_rate"]["100"] == pytest.approx(0.01754, abs=1e-5)
    assert train["train_input_images"]["100"][0] == 64
    scores = original("events", trained.folder / "run/eval")
    assert scores["DetectionBoxes_Precision/mAP@.50IOU"]["400"] > 0.9
    assert scores["eval_side_by_side_0_0"]["400"][0] == 112
