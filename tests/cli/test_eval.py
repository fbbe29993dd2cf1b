"""Scoring checkpoints, once and as they come."""

import shutil
import signal

import pytest
from jobs import TEST_PHOTOS
from photos import IDS, draw_examples
from programs import await_line, finish
from tf_files import latest_checkpoint, read_events, write_records

MAP_50 = "DetectionBoxes_Precision/mAP@.50IOU"


@pytest.fixture
def job(job, trained):
    """With a trained model that it may write to."""
    shutil.copytree(trained.folder / "run", job.folder / "run", ignore=shutil.ignore_patterns("eval"))
    return job


def test_it_gives_twelve_figures_the_losses_and_each_class(job, trained):
    result = job.evaluate().json
    metrics = result["metrics"]
    assert (result["step"], result["photos"]) == (400, TEST_PHOTOS)
    assert sum(tag.startswith("DetectionBoxes_") for tag in metrics) == 12
    assert metrics[MAP_50] > 0.9
    assert metrics["DetectionBoxes_Precision/mAP (large)"] == -1
    assert [(row["class"], row["class_id"]) for row in result["per_class"]] == list(IDS.items())
    assert sum(row["boxes"] for row in result["per_class"]) == 2 * TEST_PHOTOS
    mean = sum(row["AP"] for row in result["per_class"]) / 3
    assert mean == pytest.approx(metrics["DetectionBoxes_Precision/mAP"])
    for folder in (job.folder, trained.folder):
        events = read_events(folder / "run/eval")
        assert {tag: events[tag][400] for tag in metrics} == pytest.approx(metrics, rel=1e-5)
        assert "eval_side_by_side_5_0" in events


def test_it_prints_tables(boxwright, job):
    rows = [line.split() for line in boxwright(*job.words("eval")).stdout.splitlines()]
    assert float(next(row for row in rows if row[:1] == [MAP_50])[1]) > 0.9
    assert [row[0] for row in rows[-4:]] == ["class", *IDS]


def test_scores_do_not_depend_on_how_many_photos_run_at_once(job):
    write_records(job.folder / "test.record", draw_examples(100))
    results = [job.evaluate("--threads", threads).json["metrics"] for threads in (1, 4)]
    assert results[0] == pytest.approx(results[1], rel=1e-4)


@pytest.mark.parametrize(
    ("name", "prefix"),
    [
        ("pascal_voc_detection_metrics", "PascalBoxes"),
        ("weighted_pascal_voc_detection_metrics", "WeightedPascalBoxes"),
        ("oid_V2_detection_metrics", "OpenImagesV2"),
        ("oid_challenge_detection_metrics", "OpenImagesDetectionChallenge"),
    ],
)
def test_other_metrics_have_the_originals_tags(job, name, prefix):
    metrics = job.evaluate(override=f'eval_config {{ metrics_set: "{name}" }}').json["metrics"]
    assert metrics[f"{prefix}_Precision/mAP@0.5IOU"] > 0.9
    assert metrics[f"{prefix}_PerformanceByCategory/AP@0.5IOU/plum"] > 0.8
    assert MAP_50 not in metrics


def test_the_challenge_counts_a_false_detection_only_where_its_class_is_verified(job):
    def score(image_labels, by_default):
        labelled, emptied = draw_examples(6), draw_examples(6)
        for example in emptied:
            example.update({key: [] for key in example if key.startswith("image/object/")})
            example["image/class/text"] = image_labels
        write_records(job.folder / "test.record", emptied + labelled)
        override = f"""eval_config {{
          metrics_set: "oid_challenge_detection_metrics" image_classes_field_map_empty_to_ones: {by_default}
        }}"""
        metrics = job.evaluate(override=override).json["metrics"]
        return metrics["OpenImagesDetectionChallenge_PerformanceByCategory/AP@0.5IOU/plum"]

    assert score([], "false") == score([b"apple"], "true") > 0.8
    assert score([], "true") == score([b"plum"], "false") < 0.6


def test_a_folder_without_a_checkpoint_is_an_error(job):
    assert job.evaluate(run="nowhere", status=1).finding("checkpoint-not-found")
    waited = job.evaluate("--checkpoint_dir=nowhere", "--eval_timeout=0.1", status=1)
    assert waited.finding("checkpoint-not-found")
    assert not (job.folder / "nowhere").exists()


def test_a_damaged_checkpoint_is_an_error(job):
    data = latest_checkpoint(job.folder / "run").with_suffix(".data-00000-of-00001")
    data.write_bytes(bytes(data.stat().st_size))
    (finding,) = job.evaluate(status=1).json["findings"]
    assert data.stem in finding["where"]


def test_it_waits_for_each_checkpoint_until_the_last_step(job):
    override = "eval_config { eval_interval_secs: 0 }"
    with job.start("eval", "--checkpoint_dir=new", run="scores", override=override) as process:
        await_line(process, "Waiting")
        job.train("--num_train_steps=1", "--eval_every_n=0", run="new")
        await_line(process, "Step 1,")
        job.train("--eval_every_n=0", run="new")
        result = finish(process)
    assert (result.status, result.json["step"]) == (0, 3)
    assert {1, 3} <= read_events(job.folder / "scores/eval")[MAP_50].keys()


def test_records_that_change_while_it_waits_are_read_afresh(job):
    records = job.folder / "test.record"
    override = "eval_config { eval_interval_secs: 0 }"
    with job.start("eval", "--checkpoint_dir=new", run="scores", override=override) as process:
        await_line(process, "Waiting")
        records.write_bytes(records.read_bytes() * 2)
        job.train("--eval_every_n=0", run="new")
        result = finish(process)
    assert (result.status, result.json["photos"]) == (0, 2 * TEST_PHOTOS)


def test_waiting_ends_on_a_signal_with_the_last_scores(job):
    with job.start("eval", "--checkpoint_dir=run", "--num_train_steps=1000") as process:
        await_line(process, "Waiting")
        process.terminate()
        result = finish(process)
    assert (result.status, result.json["step"]) == (128 + signal.SIGTERM, 400)
