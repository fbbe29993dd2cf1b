"""The best checkpoint, --patience and --time."""

import json
import signal

import pytest
from photos import draw_photo
from programs import await_line, finish
from starting_weights import starting_from
from tf_files import latest_checkpoint, read_events

MAP = "DetectionBoxes_Precision/mAP"
COSINE = """train_config { num_steps: 1000000 optimizer { momentum_optimizer { learning_rate {
  cosine_decay_learning_rate { learning_rate_base: 0.02 total_steps: 1000000 warmup_learning_rate: 0.002 }
} } } }"""


@pytest.fixture
def spoiling(job, trained):
    """An override that starts from a good model, leaves it alone for four steps and then ruins it."""
    draw_photo(0).image.save(job.folder / "photo.png")
    rate = (
        "manual_step_learning_rate { initial_learning_rate: 1e-9 schedule { step: 4 learning_rate: 0.03 } }"
    )
    return f"""{starting_from(latest_checkpoint(trained.folder / "run"), "full")}
      model {{ ssd {{ freeze_batchnorm: true }} }}
      train_config {{ num_steps: 24 optimizer {{ adam_optimizer {{ learning_rate {{ {rate} }} }} }} }}"""


def standing(job):
    return json.loads((job.folder / "run/best_checkpoint.json").read_text())


def detections(job, *flags):
    return job.detect("photo.png", "--min_score=0", *flags).json["images"]


def test_the_best_checkpoint_outlives_the_others_and_is_the_one_that_detects(job, spoiling):
    result = job.train("--eval_every_n=4", "--checkpoint_every_n=1", override=spoiling).json
    scores = read_events(next((job.folder / "run/eval").glob("**/*tfevents*")).parent)[MAP]
    assert max(scores, key=scores.get) == result["best"]["step"] == 4
    assert result["best"]["score"] == pytest.approx(scores[4])
    assert len(list((job.folder / "run").glob("*.index"))) == 8
    assert "Using the best checkpoint: ckpt-5, of step 4, with mAP" in job.detect("photo.png").stderr
    assert detections(job) == detections(job, "--checkpoint", "run/ckpt-5")
    assert detections(job) != detections(job, "--checkpoint=latest")
    assert job.evaluate().json["step"] == 24
    assert job.evaluate("--checkpoint=best").json["metrics"][MAP] == pytest.approx(scores[4])


def test_a_best_checkpoint_is_saved_even_between_saves(job, spoiling):
    job.train("--eval_every_n=4", override=spoiling)
    assert job.evaluate("--checkpoint=best").json["step"] == 4


def test_patience_ends_a_run_that_has_stalled_also_across_a_stop(job, spoiling):
    flags = ("--eval_every_n=4", "--patience=3")
    job.train(*flags, "--num_train_steps=8", override=spoiling)
    result = job.train(*flags, override=spoiling)
    assert result.json["step"] == 16
    assert "has not risen in 3 evaluations" in result.stderr
    assert job.train(*flags, override=spoiling).json["step"] == 16
    watched = job.evaluate("--checkpoint_dir=run", "--eval_timeout=600", run="watch", override=spoiling)
    assert watched.json["step"] == 16
    assert "a new checkpoint" not in watched.stderr
    assert job.train("--eval_every_n=4", override=spoiling).json["step"] == 24


def test_patience_without_scores_is_not_passed_over_in_silence(job):
    assert job.train("--eval_every_n=0", "--patience=2").finding("flag-no-effect")["where"] == "--patience"


def test_training_on_without_scores_leaves_the_best_behind_but_keeps_it(job, spoiling):
    job.train("--eval_every_n=4", "--num_train_steps=8", override=spoiling)
    job.train("--eval_every_n=0", "--checkpoint_every_n=1", "--num_train_steps=20", override=spoiling)
    assert "of step 20, which has not been scored" in job.detect("photo.png").stderr
    assert detections(job) == detections(job, "--checkpoint=latest")
    assert job.evaluate("--checkpoint=best").json["step"] == 4


def test_scores_on_other_photos_do_not_compete(job, spoiling):
    job.train("--eval_every_n=4", "--num_train_steps=8", override=spoiling)
    job.train(
        "--eval_every_n=4", "--num_train_steps=12", "--sample_1_of_n_eval_examples=2", override=spoiling
    )
    assert standing(job)["step"] == 12
    job.train("--eval_every_n=0", "--checkpoint_every_n=1", override=spoiling)
    assert job.evaluate("--checkpoint=run/ckpt-2").json["step"] == 4


def test_the_ranking_goes_on_in_a_folder_that_has_moved(job, spoiling, tmp_path):
    job.train("--eval_every_n=4", "--num_train_steps=8", override=spoiling)
    job.folder = job.folder.rename(tmp_path / "moved")
    assert job.train("--eval_every_n=4", override=spoiling).json["best"]["step"] == 4


def test_a_new_run_in_an_emptied_folder_has_no_best_from_the_old(job, spoiling):
    job.train("--eval_every_n=4", "--num_train_steps=8", override=spoiling)
    for path in [*(job.folder / "run").glob("ckpt-*"), job.folder / "run/checkpoint"]:
        path.unlink()
    job.train("--eval_every_n=0", "--checkpoint_every_n=4", "--num_train_steps=8")
    assert job.detect("photo.png", "--checkpoint=best", status=1).finding("checkpoint-not-found")


def rates(job):
    return read_events(job.folder / "run/train")["learning_rate"]


def test_time_ends_a_run_with_its_rate_fallen_and_more_time_trains_it_on(job):
    step = job.train("--time=4s", override=COSINE).json["step"]
    assert 1 < step < 1000000
    assert rates(job)[step] < 0.005
    again = job.train("--num_train_steps=900000", override=COSINE)
    assert again.json["step"] == step
    assert "Raise --time" in again.stderr
    assert job.train("--time=9s", override=COSINE).json["step"] > step
    # Not the rate of the schedule's start.
    assert 0.005 < rates(job)[step + 1] < 0.018


def test_a_time_that_is_mostly_gone_before_the_first_step_draws_a_warning(job):
    assert job.train("--time=0.001s").finding("time-short")["severity"] == "warning"


def test_time_may_outlast_the_config_but_not_num_train_steps(job):
    assert job.train("--time=3s").json["step"] > 3
    assert job.train("--time=1h", "--num_train_steps=40", run="run2", override=COSINE).json["step"] == 40
    assert read_events(job.folder / "run2/train")["learning_rate"][40] < 0.0002


def test_a_stopped_run_resumes_with_the_time_that_is_left(job):
    with job.start("train", "--time=1h", override=COSINE) as process:
        await_line(process, "Time: ")
        process.send_signal(signal.SIGTERM)
        step = finish(process).json["step"]
    resumed = job.train("--num_train_steps", step + 2, override=COSINE)
    assert "left of 1 h" in resumed.stderr
    assert resumed.json["step"] == step + 2


def test_plan_forecasts_the_time_that_is_given(boxwright, job):
    plan = boxwright("plan", job.config, "--time=2h", "--json", cwd=job.folder).json
    assert plan["total_seconds"] == pytest.approx(7200, rel=0.01)


@pytest.mark.parametrize("text", ["10", "0m", "ten minutes", "-5m", "1e400h", "10x"])
def test_a_time_needs_a_number_and_a_unit(job, text):
    assert "10m" in job.train(f"--time={text}", status=2).finding("usage")["message"]
