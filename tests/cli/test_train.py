"""What a training run reports and leaves behind, and how its settings act."""

import io
import os
import pty
import re
import shutil
from contextlib import suppress

import numpy as np
import pytest
from jobs import FASTER_RCNN, optimizer, unusual
from photos import draw_photo
from PIL import Image
from programs import finish
from tf_files import differing, read_checkpoint, read_events

SSD_LOSSES = {f"Loss/{name}_loss" for name in ("localization", "classification", "regularization", "total")}
BACKBONE = "model/_feature_extractor/classification_backbone/"


def test_the_json_has_the_contracts_keys(job):
    result = job.train().json
    assert (result["step"], result["micro_batch"], result["precision"]) == (3, 4, "f32")
    for key in ("total_loss", "images_per_second", "seconds_to_first_step", "peak_rss_mib"):
        assert result[key] > 0
    assert "DetectionBoxes_Precision/mAP@.50IOU" in result["metrics"]
    assert not unusual(result["findings"])
    assert read_events(job.folder / "run/train")["Loss/total_loss"][3] == pytest.approx(result["total_loss"])


def test_events_have_the_originals_tags(trained):
    events = read_events(trained.folder / "run/train")
    assert events.keys() == SSD_LOSSES | {"learning_rate", "steps_per_sec", "train_input_images"}
    assert {1, 100, 200, 300, 400} <= events["Loss/total_loss"].keys()
    assert events["Loss/total_loss"][400] < events["Loss/total_loss"][1] / 2
    assert Image.open(io.BytesIO(events["train_input_images"][100])).height == 64


def test_it_saves_and_scores_at_intervals_and_at_the_end(job):
    job.train(
        "--num_train_steps=19", "--checkpoint_every_n=2", "--eval_every_n=8", "--record_summaries=false"
    )
    run = job.folder / "run"
    steps = sorted(read_checkpoint(index.with_suffix(""))["step"][0] for index in run.glob("*.index"))
    assert steps == [8, 10, 12, 14, 16, 18, 19]
    assert list(read_events(run / "eval")["DetectionBoxes_Precision/mAP"]) == [8, 16, 19]
    assert "train_input_images" not in read_events(run / "train")


def test_it_can_train_without_scoring(job):
    assert job.train("--eval_every_n", 0).json["metrics"] == {}
    assert not (job.folder / "run/eval").exists()
    (job.folder / "test.record").unlink()
    assert job.train(run="other").finding("config-file-not-found")["severity"] == "warning"


def test_the_seed_decides_the_run(job):
    for run, seed in (("a", 1), ("b", 1), ("c", 2)):
        job.train("--seed", seed, "--eval_every_n", 0, run=run)
    assert not differing(job.saved("a"), job.saved("b"))
    assert differing(job.first_saved("a"), job.first_saved("c"))


def test_clipping_that_never_applies_changes_no_bit(job):
    job.train("--eval_every_n=0")
    job.train("--eval_every_n=0", run="clipped", override="train_config { gradient_clipping_by_norm: 1e9 }")
    assert not differing(job.saved(), job.saved("clipped"))


def test_a_terminal_gets_a_bar_and_a_log_gets_lines(boxwright, job):
    reading, writing = pty.openpty()
    with job.start("train", stderr=writing) as process, os.fdopen(reading, "rb", 0) as terminal:
        os.close(writing)
        shown = b""
        # A terminal that has been closed gives an error, not an end.
        with suppress(OSError):
            while chunk := terminal.read(4096):
                shown += chunk
        assert finish(process).json["step"] == 3
    assert re.search(rb"\r.*\[=+> +\] step 1/3, loss [\d.]+, [\d.]+ images/s, \d+ s left", shown)
    logged = boxwright(*job.words("train", run="other"))
    assert "\nstep 3/3, loss " in logged.stderr
    assert "\x1b" not in logged.stderr
    assert logged.stdout == ""


def test_a_batch_that_does_not_fit_is_split(job):
    # With frozen statistics and no dropout, a split changes nothing but the order of the sums.
    override = """train_config { batch_size: 21 num_steps: 1 }
      model { ssd {
        freeze_batchnorm: true
        image_resizer { fixed_shape_resizer { height: 320 width: 320 } }
        feature_extractor { conv_hyperparams { initializer { variance_scaling_initializer {} } } }
        box_predictor { convolutional_box_predictor { use_dropout: false } }
      } }"""
    flags = ("--eval_every_n=0", "--threads=1")
    whole = job.train(*flags, run="whole", override=override).json
    split = job.train(*flags, "--memory=190M", run="split", override=override).json
    assert split["micro_batch"] < whole["micro_batch"] == 21
    assert 50 < split["peak_rss_mib"] <= 190
    assert split["total_loss"] == pytest.approx(whole["total_loss"], rel=1e-5)
    others = job.saved("split")
    for path, values in job.saved("whole").items():
        assert np.linalg.norm(others[path] - values) <= 1e-3 * np.linalg.norm(values), path


def test_too_little_memory_is_an_error_before_the_first_save(job):
    assert job.train("--memory", "20M", status=1).finding("out-of-memory")["where"] == "--memory"
    assert not list(job.folder.glob("run/ckpt*"))


@pytest.mark.parametrize(
    "setting",
    [
        f'freeze_variables: "{BACKBONE}"',
        'update_trainable_variables: ["model/_box_predictor", ".*_generator"]',
    ],
)
def test_frozen_variables_stay_and_the_rest_learn(job, setting):
    job.train("--eval_every_n=0", override=f"train_config {{ {setting} }}")
    first = job.first_saved()
    changed = differing(first, job.saved())
    for path in first:
        if path.startswith(BACKBONE) and path.endswith(("kernel", "gamma", "beta")):
            assert path not in changed
        elif path.endswith("kernel"):
            assert path in changed


def test_patterns_that_freeze_nothing_or_everything_are_reported(job):
    assert job.train(override='train_config { freeze_variables: "backbone" }').finding("freeze-no-match")
    assert job.train(override='train_config { freeze_variables: ".*" }', status=1).finding(
        "freeze-everything"
    )


def test_moving_averages_follow_their_definition_and_are_scored(job):
    averaging = optimizer(settings="use_moving_average: true moving_average_decay: 0.3")
    job.config.write_text(job.config.read_text() + averaging + "eval_config { use_moving_averages: true }")
    job.edit("optimizer { use_moving_average: false }", "")
    trained = job.train("--checkpoint_every_n=1", "--eval_every_n=3").json
    states = [read_checkpoint(job.folder / f"run/ckpt-{number}") for number in (1, 2, 3, 4)]
    kernel = BACKBONE + "layer_with_weights-0/kernel"
    average = states[0][kernel]
    for state, decay in zip(states[1:], (2 / 11, 3 / 12, 0.3), strict=True):
        average = decay * average + (1 - decay) * state[kernel]
    assert states[-1][kernel + "/.OPTIMIZER_SLOT/optimizer/average"] == pytest.approx(average, abs=1e-5)
    assert job.evaluate().json["metrics"] == pytest.approx(trained["metrics"])
    plain = job.evaluate(override="eval_config { use_moving_averages: false }").json
    assert plain["metrics"]["Loss/total_loss"] != trained["metrics"]["Loss/total_loss"]


@pytest.mark.parametrize("padded", ["true", "false"])
def test_faster_rcnn_trains_scores_and_detects_on_photos_of_their_own_shape(job, padded):
    job.write(FASTER_RCNN)
    # Any other colour drives an untrained ResNet's boxes out of the photo.
    mean_colour = [124, 117, 104]
    padding = f"pad_to_max_dimension: {padded} per_channel_pad_value: {mean_colour}"
    job.edit("max_dimension: 80", f"max_dimension: 80 {padding}")
    metrics = job.train(override=optimizer(rate=1e-5) + "train_config { batch_size: 2 }").json["metrics"]
    assert metrics["Loss/RPNLoss/objectness_loss"] > 0
    assert metrics["Loss/BoxClassifierLoss/classification_loss"] > 0
    for name, size in (("flat.png", (90, 50)), ("upright.png", (50, 90))):
        Image.new("RGB", size, tuple(mean_colour)).save(job.folder / name)
    for image in job.detect("flat.png", "upright.png", "--min_score=0").json["images"]:
        assert image["detections"]
        assert all(0 <= corner <= 1 for found in image["detections"] for corner in found["box"])


def test_a_tensorflow_1_config_warns_and_trains(job):
    job.edit("ssd_mobilenet_v2_keras", "ssd_mobilenet_v2")
    job.edit(
        "constant_learning_rate { learning_rate: 0.02 }",
        "manual_step_learning_rate { schedule { step: 0 learning_rate: 0.01 } }",
    )
    result = job.train(override="graph_rewriter { quantization { delay: 1 } }")
    assert "ssd_mobilenet_v2_keras" in result.finding("config-tf1-extractor")["fix"]
    assert "step is 0" in result.finding("config-schedule")["message"]
    assert "graph_rewriter" in result.finding("config-ignored")["message"]
    assert read_events(job.folder / "run/train")["learning_rate"][3] == pytest.approx(0.01)


def test_a_relative_path_is_looked_for_in_the_working_folder_then_beside_the_config(boxwright, job, tmp_path):
    shutil.copy(job.folder / "test.record", tmp_path / "train.record")
    boxwright("train", "job/pipeline.config", "--model_dir", "run", cwd=tmp_path)
    resolved = (tmp_path / "run/pipeline.config").read_text()
    assert f'"{tmp_path}/train.record"' in resolved
    assert f'"{tmp_path}/job/test.record"' in resolved


def test_a_model_folder_is_self_contained(boxwright, job, tmp_path):
    job.train(override="model { ssd { feature_extractor { depth_multiplier: 0.35 } } }")
    moved = (job.folder / "run").rename(tmp_path / "moved")
    again = boxwright(
        "train", moved / "pipeline.config", "--model_dir", moved, "--num_train_steps=4", "--json"
    )
    assert again.json["step"] == 4
    shutil.rmtree(job.folder)
    draw_photo(0).image.save(tmp_path / "photo.png")
    found = boxwright("detect", "--model_dir", moved, tmp_path / "photo.png", "--min_score=0", "--json").json
    assert found["images"][0]["detections"][0]["class"] in {"apple", "lemon", "plum"}
    assert found["findings"] == []


def test_a_config_inside_the_model_folder_is_left_as_it_is(job):
    before = job.config.read_text()
    job.train(run=".", override="model { ssd { feature_extractor { depth_multiplier: 0.35 } } }")
    assert job.config.read_text() == before
    draw_photo(0).image.save(job.folder / "photo.png")
    assert job.detect("photo.png", run=".").json["findings"] == []
