"""However a run is broken off, it goes on to the weights of an unbroken one."""

import random
import resource
import shutil
import signal
import time

import numpy as np
import pytest
from jobs import FASTER_RCNN, Job, optimizer, unusual
from programs import await_condition, await_line, finish
from tf_files import differing, latest_checkpoint

STEPS = 30
FLAGS = ("--eval_every_n=0", "--seed=5")
ENDLESS = "--num_train_steps=1000000"


@pytest.fixture(scope="module")
def unbroken(boxwright, tmp_path_factory):
    job = Job(boxwright, tmp_path_factory.mktemp("unbroken")).write()
    job.train(*FLAGS, "--num_train_steps", STEPS, "--threads=2")
    return job.saved()


def names_in(folder):
    return {path.name for path in folder.iterdir()} if folder.exists() else set()


def assert_only_whole_checkpoints(folder):
    names = names_in(folder) - {
        "checkpoint",
        "pipeline.config",
        "label_map.pbtxt",
        "train",
        "report.html",
        ".boxwright-checked-train",
        ".boxwright-costs.json",
    }
    prefixes = {name.removesuffix(".index") for name in names if name.endswith(".index")}
    whole = {prefix + ending for prefix in prefixes for ending in (".index", ".data-00000-of-00001")}
    assert {name for name in names if "lock" not in name} == whole


def await_saving(process, folder, saves):
    """Waits until that many more checkpoints are there and another file has been begun, or for the end."""
    old = names_in(folder)
    seen = set()

    def is_saving():
        new = names_in(folder) - old
        seen.update(name for name in new if name.endswith(".index"))
        return len(seen) >= saves and any("partial" in name for name in new)

    await_condition(lambda: is_saving() or process.poll() is not None)


def test_kills_at_any_moment_change_nothing(job, unbroken):
    draws = random.Random(1)
    run = job.folder / "run"
    flags = (*FLAGS, "--num_train_steps", STEPS, "--checkpoint_every_n=1")
    for saves in (0, 0, 1, 2, 4, 3, 1, 5, 2, 4, 0, 3):
        with job.start("train", *flags, "--threads", draws.randint(1, 3)) as process:
            await_saving(process, run, saves)
            time.sleep(draws.choice([0, draws.uniform(0, 0.02)]))
    assert {finding["code"] for finding in unusual(job.train(*flags).json["findings"])} <= {"run-was-killed"}
    assert not differing(job.saved(), unbroken)
    assert_only_whole_checkpoints(run)


@pytest.mark.parametrize("steps_before", [0, 10])
def test_a_full_disk_changes_nothing(job, unbroken, steps_before):
    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))

    if steps_before:
        job.train(*FLAGS, "--num_train_steps", steps_before)
    flags = (*FLAGS, "--num_train_steps", STEPS, "--checkpoint_every_n=15")
    assert "ckpt-" in job.train(*flags, status=1, preexec_fn=fill_disk).finding("disk-full")["where"]
    assert_only_whole_checkpoints(job.folder / "run")
    job.train(*flags)
    assert not differing(job.saved(), unbroken)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_saves_and_stops(job, number):
    with job.start(
        "train", *FLAGS, ENDLESS, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
    ) as process:
        await_line(process, "step 1/")
        process.send_signal(number)
        result = finish(process)
    assert result.status == 128 + number
    assert job.saved()["step"] == result.json["step"] >= 1
    for run in ("run", "unbroken"):
        job.train(*FLAGS, "--num_train_steps", result.json["step"] + 2, run=run)
    assert not differing(job.saved(), job.saved("unbroken"))


def test_it_saves_when_the_reader_of_its_messages_is_gone(job):
    with job.start("train", ENDLESS, "--eval_every_n=2") as process:
        await_line(process, "step 1/")
        process.stderr.close()
        assert process.wait() == 128 + signal.SIGPIPE
    assert job.saved()["step"] >= 2


def test_a_second_trainer_is_refused(job):
    with job.start("train", *FLAGS, ENDLESS) as first:
        await_line(first, "Training")
        assert str(first.pid) in job.train(status=1).finding("folder-locked")["message"]
        assert first.poll() is None


@pytest.mark.parametrize("kind", ["adam", "rms_prop"])
def test_the_optimisers_state_and_the_averages_resume(job, kind):
    override = optimizer(kind, 0.001, "use_moving_average: true")
    job.train(*FLAGS, "--num_train_steps=2", override=override)
    for run in ("run", "unbroken"):
        job.train(*FLAGS, "--num_train_steps=4", run=run, override=override)
    assert not differing(job.saved(), job.saved("unbroken"))


def test_faster_rcnn_resumes_on_other_threads(job):
    job.write(FASTER_RCNN)
    override = optimizer(rate=1e-5) + "train_config { batch_size: 1 }"
    job.train(*FLAGS, "--num_train_steps=1", "--threads=1", override=override)
    job.train(*FLAGS, "--num_train_steps=2", "--threads=3", override=override)
    job.train(*FLAGS, "--num_train_steps=2", "--threads=2", run="unbroken", override=override)
    assert not differing(job.saved(), job.saved("unbroken"))


def test_photos_that_are_read_ahead_give_the_same_run(job):
    """A batch of one leaves a second thread free to read the next, and scoring drops what is waiting."""
    single = "train_config { batch_size: 1 }"
    for run, threads in (("in_turn", 1), ("ahead", 2)):
        job.train(*FLAGS, "--num_train_steps=1", "--threads=1", run=run, override=single)
        job.train("--num_train_steps=7", "--eval_every_n=4", "--threads", threads, run=run, override=single)
    assert not differing(job.saved("in_turn"), job.saved("ahead"))


def test_the_seed_and_the_split_are_kept_without_their_flags(job):
    override = """train_config { batch_size: 16 }
      model { ssd { image_resizer { fixed_shape_resizer { height: 256 width: 256 } } } }"""
    tight = (*FLAGS, "--memory=150M", "--threads=1")
    first = job.train(*tight, "--num_train_steps=1", override=override).json
    resumed = job.train("--eval_every_n=0", "--num_train_steps=2", override=override).json
    assert resumed["micro_batch"] == first["micro_batch"] < 16
    job.train(*tight, "--num_train_steps=2", run="unbroken", override=override)
    assert not differing(job.saved(), job.saved("unbroken"))
    roomy = job.train(*FLAGS, "--memory=2G", "--num_train_steps=3", override=override)
    assert roomy.json["micro_batch"] == 16
    assert roomy.finding("resume-differs")


def test_a_run_that_cannot_go_on_as_it_would_have_says_so(job):
    job.train(*FLAGS)
    changed = optimizer("adam") + "train_config { batch_size: 2 }"
    job.edit('"train.record"', '"test.record"')
    result = job.train("--num_train_steps=4", override=changed)
    assert "records 22 is now 6" in result.finding("resume-differs")["message"]
    assert "batch size 4 is now 2" in result.finding("resume-differs")["message"]
    assert result.finding("checkpoint-no-optimizer")


def test_resuming_needs_no_starting_weights(job):
    job.train(*FLAGS, run="earlier")
    override = 'train_config { fine_tune_checkpoint: "earlier" fine_tune_checkpoint_type: "full" }'
    assert "Loaded from" in job.train(*FLAGS, override=override).stderr
    shutil.rmtree(job.folder / "earlier")
    assert job.train(*FLAGS, "--num_train_steps=4", override=override).json["step"] == 4


def test_a_finished_run_is_left_as_it_is(job):
    first = job.train().json
    again = job.train().json
    assert (again["step"], again["checkpoint"]) == (3, first["checkpoint"])
    assert again["metrics"] == first["metrics"]


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ("depth_multiplier: 0.25", "depth_multiplier: 0.5", "checkpoint-mismatch"),
        ("num_layers: 3", "num_layers: 2", "checkpoint-mismatch"),
        ("labels.pbtxt", "reordered.pbtxt", "label-map-changed"),
    ],
)
def test_another_model_is_refused_and_the_folder_kept(job, old, new, code):
    job.train(*FLAGS)
    files = {path: path.read_bytes() for path in (job.folder / "run").glob("[!.]*.*")}
    labels = (job.folder / "labels.pbtxt").read_text()
    (job.folder / "reordered.pbtxt").write_text(labels.translate(str.maketrans("12", "21")))
    job.edit(old, new)
    assert job.train("--num_train_steps=5", status=1).finding(code)
    assert job.evaluate(status=1).finding(code)
    assert files == {path: path.read_bytes() for path in files}


def test_changed_settings_are_named_and_not_saved_until_a_step_uses_them(job):
    job.train(*FLAGS)
    saved = (job.folder / "run/pipeline.config").read_text()
    job.edit("iou_threshold: 0.4", "iou_threshold: 0.5")
    assert not job.evaluate().findings("model-changed")
    job.edit("faster_rcnn_box_coder {}", "faster_rcnn_box_coder { y_scale: 3 }")
    labels = job.folder / "labels.pbtxt"
    labels.write_text(labels.read_text().replace('"plum"', '"Plum" display_name: "damson"'))
    for result in (job.evaluate("--allow=class-unknown"), job.train(*FLAGS, "--allow=class-unknown")):
        assert "y_scale: 10 -> 3" in result.finding("model-changed")["message"]
        assert "damson" in result.finding("label-map-changed")["message"]
    assert (job.folder / "run/pipeline.config").read_text() == saved


def test_another_kind_of_block_is_named_without_its_defaults(job):
    job.train(*FLAGS)
    padded = "keep_aspect_ratio_resizer { min_dimension: 64 max_dimension: 64 pad_to_max_dimension: true"
    job.edit("fixed_shape_resizer { height: 64 width: 64", padded)
    changes = job.evaluate().finding("model-changed")["message"]
    assert changes.endswith(
        "with: replaced: ssd.image_resizer.fixed_shape_resizer -> keep_aspect_ratio_resizer"
    )


def test_an_exported_models_folder_is_not_trained_into(job):
    (job.folder / "zoo/checkpoint").mkdir(parents=True)
    assert job.train(run="zoo", status=1).finding("checkpoint-in-model-dir")
    assert [path.name for path in (job.folder / "zoo").iterdir()] == ["checkpoint"]


def test_a_loss_that_explodes_stops_the_run_before_the_good_checkpoints_are_gone(job):
    job.edit("learning_rate: 0.02", "learning_rate: 50")
    result = job.train("--num_train_steps=40", "--checkpoint_every_n=1", "--eval_every_n=0", status=1)
    assert "The last good checkpoint is" in result.finding("loss-exploded")["message"]
    assert (job.folder / "run/ckpt-1.index").exists()


def test_a_nan_loss_names_the_step_and_keeps_the_last_good_checkpoint(job, unbroken):
    exploding = """train_config { optimizer { momentum_optimizer { learning_rate { manual_step_learning_rate {
      initial_learning_rate: 0.02 schedule { step: 12 learning_rate: 1e12 } } } } } }"""
    flags = (*FLAGS, "--num_train_steps", STEPS, "--checkpoint_every_n=10")
    finding = job.train(*flags, override=exploding, status=1).finding("loss-not-finite")
    assert 13 < int(finding["where"].removeprefix("step ")) < 20
    assert f"{latest_checkpoint(job.folder / 'run')}, at step 10" in finding["message"]
    assert all(np.isfinite(values).all() for values in job.saved().values())
    job.train(*flags)
    assert not differing(job.saved(), unbroken)
