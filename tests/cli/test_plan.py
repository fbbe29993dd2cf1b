"""What `plan` forecasts, and what `train` says of its own course. bench/forecast.py judges the times."""

import re

import pytest
from jobs import FASTER_RCNN, SSD, TRAIN_PHOTOS
from programs import await_condition, await_line

LARGE = "model { ssd { image_resizer { fixed_shape_resizer { height: 256 width: 256 } } } }"
LONG = "train_config { num_steps: 2500 }"


def plan(job, *flags, **options):
    return job.command("plan", *flags, **options)


@pytest.mark.parametrize("model", [SSD, FASTER_RCNN], ids=["ssd", "faster_rcnn"])
def test_it_forecasts_what_train_then_takes_and_writes_nothing(job, model):
    job.write(model)
    before = sorted(job.folder.iterdir())
    forecast = plan(job, "--num_train_steps=1").json
    assert sorted(job.folder.iterdir()) == before
    trained = job.train("--num_train_steps=1").json
    assert forecast["micro_batch"] == trained["micro_batch"]
    assert abs(forecast["peak_memory_mib"] - trained["peak_rss_mib"]) <= min(30, trained["peak_rss_mib"] / 3)
    parts = forecast["memory_mib"]
    held = parts["program"] + parts["weights"] + parts["optimizer"]
    assert held + max(parts["activations"] + parts["input"], parts["evaluation"]) == pytest.approx(
        forecast["peak_memory_mib"], abs=5
    )


def test_the_run_is_its_remaining_steps_and_evaluations(job):
    job.train("--num_train_steps=7")
    forecast = plan(job, "--eval_every_n=5", "--num_train_steps=21").json
    # At steps 10, 15, 20 and 21.
    assert (forecast["steps"], forecast["evaluations"]) == (14, 4)
    step, evaluation = forecast["seconds_per_step"], forecast["seconds_per_evaluation"]
    assert min(step, evaluation) > 0
    assert forecast["total_seconds"] == pytest.approx(14 * step + 4 * evaluation)
    assert forecast["seconds_per_epoch"] == pytest.approx(step * TRAIN_PHOTOS / 4)
    endless = plan(job, "--eval_every_n=0", override="train_config { num_steps: 0 }").json
    assert (endless["total_seconds"], endless["memory_mib"]["evaluation"]) == (None, 0)


def test_each_alternative_is_quicker_and_takes_the_memory_that_it_says(job):
    forecast = plan(job, override=LARGE + LONG).json
    changes = {one["change"].split()[0]: one for one in forecast["alternatives"]}
    changes.pop("--precision", None)  # Only some processors have this row.
    assert changes.keys() == {"height:", "batch_size:", "freeze_variables:", "a"}
    assert all(one["total_seconds"] < forecast["total_seconds"] for one in changes.values())
    frozen = changes["freeze_variables:"]
    trained = job.train(override=f"{LARGE} train_config {{ {frozen['change']} }}")
    assert not trained.findings("freeze-no-match")
    assert frozen["peak_memory_mib"] == pytest.approx(trained.json["forecast_memory_mib"], abs=1)


def test_the_text_gives_memory_time_and_the_hour(job):
    words = (
        "plan",
        job.config,
        "--config_override",
        LARGE + LONG + "train_config { batch_size: 64 }",
        "--memory=150M",
    )
    text = job.boxwright(*words).stdout
    for part in ("activations", "the batch of 64 is run", "2500 steps and 3 evaluations", "What would help"):
        assert part in text
    assert re.search(r"it ends about \w+ \d+ \w+ \d\d:\d\d", text)


@pytest.mark.parametrize("command", ["plan", "check"])
def test_too_little_memory_is_refused_beforehand(job, command):
    assert "--memory" in job.command(command, "--memory=20M", status=1).finding("out-of-memory")["fix"]


VERTEX = "workerPoolSpecs:\n- machineSpec:\n    machineType: {}\n  replicaCount: 1\n"


def test_a_job_file_gives_an_estimate_for_its_machine(job):
    (job.folder / "job.yaml").write_text(VERTEX.format("n1-highcpu-2"))
    override = LARGE + "train_config { batch_size: 512 }"
    forecast = plan(job, "--job=job.yaml", override=override).json
    assert (forecast["estimate_for"], forecast["threads"]) == ("n1-highcpu-2", 2)
    assert forecast["peak_memory_mib"] <= forecast["allowed_memory_mib"] == int(1.8 * 1024 * 7 / 8)
    assert forecast["micro_batch"] < 512
    (job.folder / "job.yaml").write_text("trainingInput:\n  masterType: complex_model_m_gpu\n")
    result = job.boxwright("plan", job.config, "--job=job.yaml", cwd=job.folder)
    assert "an estimate for n1-standard-16, with 16 vCPUs and 60 GiB" in result.stdout
    assert "on the GPU" in result.stdout


def test_a_machine_that_is_not_known_needs_its_size(job):
    (job.folder / "job.yaml").write_text(VERTEX.format("n2d-standard-4"))
    assert plan(job, "--job=job.yaml", status=1).finding("job-no-forecast")
    forecast = plan(job, "--job=job.yaml", "--threads=4", "--memory=16G").json
    assert (forecast["estimate_for"], forecast["threads"]) == ("n2d-standard-4", 4)


def test_train_gives_its_forecast(job):
    said = job.train("--eval_every_n=2").stderr
    assert re.search(r"Memory: about \d+ MiB", said)
    assert re.search(r"Time: about .* a step and .* an epoch; .* with 2 evaluations, ending", said)


def test_the_start_after_a_kill_says_so_and_judges_the_cause(job):
    note = job.folder / "run/.boxwright-running"
    with job.start("train", override="train_config { num_steps: 0 }") as process:
        await_line(process, "Time:")
        await_condition(note.exists)
    step, resident, forecast, available, kills = note.read_text().split()
    message = job.train().finding("run-was-killed")["message"]
    assert f"holding {resident} MiB of the {forecast} forecast" in message
    assert "Host memory was not short" in message
    assert not job.train().findings("run-was-killed")
    for figures in (f"{step} 900 2000 500 {kills}", f"{step} {resident} {forecast} {available} -1"):
        note.write_text(figures)
        assert "likely cause is host memory" in job.train().finding("run-was-killed")["message"]
