"""The command line: spellings, wrong usage, and flags that do nothing or are not built."""

import pytest
from jobs import unusual

TRAIN = ["train", "pipeline.config", "--model_dir", "run"]


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ([], "command"),
        (["trian"], "trian"),
        (["train", "--model_dir", "run"], "pipeline_config_path"),
        (["train", "pipeline.config"], "--model_dir"),
        (["train", "--model_dir=", "pipeline.config"], "--model_dir"),
        ([*TRAIN, "other.config"], "other.config"),
        ([*TRAIN, "--num_steps", "3"], "--num_steps"),
        ([*TRAIN, "--num_train_steps", "1e3"], "--num_train_steps"),
        ([*TRAIN, "--num_train_steps=0"], "--num_train_steps"),
        ([*TRAIN, "--num_train_steps="], "--num_train_steps"),
        ([*TRAIN, "--checkpoint_every_n", "0"], "--checkpoint_every_n"),
        ([*TRAIN, "--seed", "-1"], "--seed"),
        ([*TRAIN, "--threads", "0"], "--threads"),
        ([*TRAIN, "--memory", "4"], "--memory"),
        ([*TRAIN, "--precision", "f16"], "--precision"),
        ([*TRAIN, "--instruction_set", "sse"], "--instruction_set"),
        (["detect", "--model_dir", "run", "a.jpg", "--min_score", "nan"], "--min_score"),
        (["detect", "--model_dir", "run"], "photos"),
        (["detect", "--model_dir", "run", "a.jpg", "--min_score", "50"], "--min_score"),
    ],
)
def test_wrong_usage_is_named_and_exits_2(boxwright, tmp_path, words, named):
    result = boxwright(*words, "--json", status=2, cwd=tmp_path)
    finding = result.finding("usage")
    assert named in finding["where"] + finding["message"]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("command", ["train", "eval", "detect"])
def test_each_command_has_its_help(boxwright, command):
    assert command in boxwright("--help").stdout
    assert "--model_dir" in boxwright(command, "--help").stdout


def test_what_is_not_built_is_refused_by_name(job):
    assert job.train("--use_tpu", "true", status=1).finding("flag-not-built")["where"] == "--use_tpu"
    assert not (job.folder / "run").exists()


def test_a_setting_that_is_not_built_is_refused_by_name(job):
    job.edit("num_classes: 3", "num_classes: 3 explicit_background_class: true")
    finding = job.train(status=1).finding("config-not-built")
    assert "explicit_background_class" in finding["message"]
    assert "pipeline.config:2:" in finding["where"]
    assert not (job.folder / "run").exists()


def test_the_originals_command_lines_work(boxwright, job):
    def run(line):
        return boxwright("train", *line.split(), "--json", cwd=job.folder).json

    trained = run(
        "--pipeline_config_path=pipeline.config --model_dir=run --alsologtostderr --num_train_steps=2 "
        "--checkpoint_every_n=1 --use_tpu=False --num_workers=1 --norecord_summaries --checkpoint_dir="
    )
    assert (trained["step"], unusual(trained["findings"])) == (2, [])
    assert trained["checkpoint"] == "run/ckpt-3"
    scored = run(
        "--use_tpu false --pipeline_config_path pipeline.config --model_dir run --checkpoint_dir run "
        "--eval_timeout 0 --sample_1_of_n_eval_examples 2"
    )
    assert (scored["step"], scored["photos"], scored["findings"]) == (2, 3, [])


@pytest.mark.parametrize(
    ("command", "needed", "idle"),
    [
        ("train", [], ["--tpu_name=a", "--eval_on_train_data", "--eval_timeout=5"]),
        ("train", ["--eval_every_n=0"], ["--sample_1_of_n_eval_examples=2"]),
        ("train", ["--checkpoint_dir=run"], ["--checkpoint_every_n=5", "--eval_every_n=5", "--seed=1"]),
        ("eval", [], ["--num_train_steps=5", "--record_summaries", "--seed=1"]),
        ("detect", ["a.jpg"], ["--seed=1"]),
    ],
)
def test_a_flag_without_effect_is_reported(job, command, needed, idle):
    job.config.unlink()
    reported = job.command(command, *needed, *idle, status=1).findings("flag-no-effect")
    assert {finding["where"] for finding in reported} == {flag.partition("=")[0] for flag in idle}


def test_overrides_add_up(job):
    more = ["--config_override", "train_config { batch_size: 2 }"]
    result = job.train(*more, override="train_config { num_steps: 1 }").json
    assert (result["step"], result["micro_batch"]) == (1, 2)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_flags_may_stand_beside_the_config_and_typed_ones_prevail(job, encoding):
    lines = [
        "# Saved flags",
        "num_train_steps = 2",
        "seed = 7",
        "eval_every_n = 0  # Never",
        "record_summaries = false",
        'config_override = "train_config { batch_size: 2 }"',
    ]
    (job.folder / "boxwright.toml").write_text("\r\n".join(lines), encoding=encoding)
    result = job.train("--seed=8")
    assert (result.json["step"], result.json["micro_batch"], result.json["metrics"]) == (2, 2, {})
    assert "boxwright.toml" in result.stderr
    assert "seed 8" in result.stderr
    assert job.evaluate().json["findings"] == []


@pytest.mark.parametrize(
    "line",
    [
        "thread = 2",
        "threads = many",
        "threads: 2",
        "[train]\nthreads = 2",
        "num_train_steps = 1,004",
        'checkpoint_dir = "run"',
        "# Mine\rthreads = 0",
    ],
)
def test_a_wrong_saved_flag_is_wrong_usage(job, line):
    (job.folder / "boxwright.toml").write_text(line)
    assert job.train(status=2).finding("usage")["where"].endswith("boxwright.toml")


def test_numbers_are_decimal_and_a_tilde_is_the_home_folder(job, monkeypatch):
    monkeypatch.setenv("HOME", str(job.folder / "home"))
    assert job.train("--num_train_steps=010", "--model_dir=~/run").json["step"] == 10
    assert (job.folder / "home/run/checkpoint").exists()


def test_asking_for_scores_without_test_photos_draws_a_warning(job):
    job.config.write_text(job.config.read_text().replace("eval_input_reader", "# eval_input_reader"))
    assert job.train("--eval_every_n=1").finding("flag-no-effect")["where"] == "--eval_every_n"
