"""--precision bf16: it is used, it is told, and a run keeps it."""

import pytest
from jobs import FASTER_RCNN, SSD, optimizer
from photos import draw_examples
from tf_files import differing

BF16 = "--precision=bf16"
FLAGS = ("--eval_every_n=0", "--seed=5")
NATIVE_SETS = {"amx", "avx512_bf16"}


def test_a_new_run_is_in_f32_unless_bf16_is_asked_for(job):
    wide = job.train(*FLAGS, "--precision=auto", "--num_train_steps=1", run="wide")
    narrow = job.train(*FLAGS, BF16, "--num_train_steps=1")
    assert (wide.json["precision"], narrow.json["precision"]) == ("f32", "bf16")
    assert ", bf16, seed 5" in narrow.stderr
    assert narrow.json["total_loss"] != wide.json["total_loss"]
    assert narrow.json["total_loss"] == pytest.approx(wide.json["total_loss"], rel=0.1)
    assert wide.json["instruction_set"] not in NATIVE_SETS
    assert not wide.findings("precision-emulated")
    assert bool(narrow.findings("precision-emulated")) == (narrow.json["instruction_set"] not in NATIVE_SETS)


@pytest.mark.parametrize("model", [SSD, FASTER_RCNN], ids=["ssd", "faster_rcnn"])
def test_a_run_keeps_its_precision_and_resumes_exactly(job, model):
    job.write(model)
    override = optimizer(rate=1e-5) + "train_config { batch_size: 2 }"
    job.train(*FLAGS, BF16, "--num_train_steps=1", "--threads=1", override=override)
    resumed = job.train("--eval_every_n=0", "--num_train_steps=2", "--threads=3", override=override)
    assert resumed.json["precision"] == "bf16"
    assert not resumed.findings("resume-differs")
    job.train(*FLAGS, BF16, "--num_train_steps=2", "--threads=2", run="unbroken", override=override)
    assert not differing(job.saved(), job.saved("unbroken"))


def test_the_flag_changes_a_runs_precision_with_a_warning(job):
    job.train(*FLAGS, BF16)
    assert job.train(*FLAGS, "--precision=auto", "--num_train_steps=4").json["precision"] == "bf16"
    changed = job.train(*FLAGS, "--precision=f32", "--num_train_steps=5")
    assert "precision bf16 is now f32" in changed.finding("resume-differs")["message"]
    assert job.train(*FLAGS, "--num_train_steps=6").json["precision"] == "f32"


def test_the_loss_falls(job):
    first = job.train(*FLAGS, BF16, "--num_train_steps=1").json["total_loss"]
    assert job.train(*FLAGS, "--num_train_steps=100").json["total_loss"] < first / 2


def test_eval_scores_nearly_as_in_f32(trained, tmp_path):
    source = ("--checkpoint_dir", trained.folder / "run")
    wide, narrow = (
        trained.evaluate(*source, "--precision", name, run=tmp_path / name).json for name in ("f32", "bf16")
    )
    assert (wide["precision"], narrow["precision"]) == ("f32", "bf16")
    assert narrow["metrics"]["Loss/total_loss"] != wide["metrics"]["Loss/total_loss"]
    for tag in ("Loss/total_loss", "DetectionBoxes_Precision/mAP@.50IOU"):
        assert narrow["metrics"][tag] == pytest.approx(wide["metrics"][tag], rel=0.1)


def test_detect_finds_nearly_what_it_finds_in_f32(trained, tmp_path):
    photo = tmp_path / "photo.jpg"
    photo.write_bytes(draw_examples(1)[0]["image/encoded"][0])
    wide, narrow = trained.detect(photo).json, trained.detect(photo, BF16, "--instruction_set=baseline")
    assert (wide["precision"], narrow.json["precision"]) == ("f32", "bf16")
    assert narrow.finding("precision-emulated")
    scores = [result["images"][0]["detections"][0]["score"] for result in (wide, narrow.json)]
    assert 0 < abs(scores[0] - scores[1]) < 0.05


def test_plan_takes_a_runs_precision_and_offers_bf16_where_it_is_native(job):
    def offers_bf16(forecast):
        return "--precision bf16" in [one["change"] for one in forecast["alternatives"]]

    is_native = job.train(*FLAGS, BF16).json["instruction_set"] in NATIVE_SETS
    resumed, new = (job.command("plan", "--eval_every_n=0", run=run).json for run in ("run", "new"))
    assert (resumed["precision"], offers_bf16(resumed)) == ("bf16", False)
    assert (new["precision"], offers_bf16(new)) == ("f32", is_native)


def test_parity_shows_the_errors_of_bf16(parity, shared):
    output = parity(shared / "parity", "ssd_mobilenet_v2_025", BF16, status=1).stdout
    assert "infer/class_logits" in output
    assert "usage" in parity(shared / "parity", "--precision=f16", status=2).stderr


def test_plan_offers_bf16_on_any_processor_to_a_job_that_does_not_fit(job):
    override = """train_config { batch_size: 64 }
      model { ssd { image_resizer { fixed_shape_resizer { height: 256 width: 256 } } } }"""
    flags = ("--eval_every_n=0", "--memory=150M")
    forecast = job.command("plan", *flags, override=override).json
    (row,) = (one for one in forecast["alternatives"] if one["change"] == "--precision bf16")
    trained = job.train(*flags, BF16, "--num_train_steps=1", override=override).json
    assert forecast["micro_batch"] < row["micro_batch"] == trained["micro_batch"]
    assert row["peak_memory_mib"] == pytest.approx(trained["forecast_memory_mib"], abs=1)
    assert row["seconds_per_step"] > 0
