"""report.html: its figures, what a browser makes of it, and when it is written."""

import re
import shlex
import shutil
import signal
from collections import Counter

import numpy as np
import pytest
from browser import firefox, serving
from jobs import Job
from photos import IDS, draw_photo, overlap
from programs import await_condition, await_line, finish
from tf_files import write_records

NAMES = list(IDS)
MARKUP = """</title></style></svg>"'><img src=/leak id=made><script>document.title='ran'</script>&amp;{}"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with firefox(tmp_path_factory.mktemp("browser")) as driver:
        yield driver


def texts(browser, selector):
    return browser.execute_script(
        "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector
    )


def rows(browser, table):
    return browser.execute_script(
        """return [...document.querySelector(arguments[0]).rows]
             .map(row => [...row.cells].map(cell => cell.textContent))""",
        table,
    )


def mislabelled(number):
    """A photo whose labels may have a fault, which makes a good detection look like a mistake."""
    photo = draw_photo(number)
    first = next(iter(photo.boxes))
    absent = next(name for name in NAMES if name not in photo.boxes)
    ymin, xmin, ymax, xmax = photo.boxes[first]
    if number % 8 == 0:
        photo.boxes[absent] = photo.boxes.pop(first)
    elif number % 8 == 1:
        photo.boxes[first] = (ymin, xmin, ymax, xmin + (xmax - xmin) / 3)
    elif number % 8 == 2:
        del photo.boxes[first]
    elif number % 8 == 3:
        photo.boxes[absent] = (0.9, 0.9, 1.0, 1.0)
    return photo


PHOTOS = [mislabelled(number) for number in range(22)]


def with_model(trained, folder):
    job = Job(trained.boxwright, folder).write()
    shutil.copytree(trained.folder / "run", job.folder / "run")
    write_records(job.folder / "test.record", [photo.example() for photo in PHOTOS])
    return job


def judge(photo, detections, threshold):
    """(kind, labelled class, detected class) for each box. A photo has at most one object of a class."""
    kept = sorted((one for one in detections if one["score"] >= threshold), key=lambda one: -one["score"])
    left, verdicts = dict(photo.boxes), []
    for kind, least, alike in (("right", 0.5, True), ("wrong", 0.5, False), ("placed", 0.1, True)):
        for one in list(kept):
            for name, box in left.items():
                if (name == one["class"]) == alike and overlap(box, one["box"]) >= least:
                    verdicts.append((kind, name, one["class"]))
                    del left[name]
                    kept.remove(one)
                    break
    return (
        verdicts + [("missed", name, None) for name in left] + [("alarm", None, one["class"]) for one in kept]
    )


def confusion(verdicts):
    matrix = np.zeros((4, 4), int)
    for kind, *names in verdicts:
        row, column = ([*NAMES, None].index(name) for name in names)
        for cell in [(row, 3), (3, column)] if kind == "placed" else [(row, column)]:
            matrix[cell] += 1
    return matrix


def test_the_figures_are_those_of_detects_boxes(trained, tmp_path, browser):
    job = with_model(trained, tmp_path / "the job's folder")
    scores = job.evaluate().json
    (job.folder / "photos").mkdir()
    for photo in PHOTOS:
        (job.folder / "photos" / photo.name).write_bytes(photo.example()["image/encoded"][0])
    paths = [f"photos/{photo.name}" for photo in PHOTOS]
    found = [image["detections"] for image in job.detect(*paths, "--min_score=0").json["images"]]

    def verdicts(threshold):
        return [judge(photo, boxes, threshold) for photo, boxes in zip(PHOTOS, found, strict=True)]

    def f1(threshold):
        matrix = confusion(verdict for photo in verdicts(threshold) for verdict in photo)
        return 2 * matrix.trace() / (matrix[:3].sum() + matrix[:, :3].sum())

    browser.get((job.folder / "run/report.html").as_uri())
    threshold = float(texts(browser, "#threshold .big")[0])
    assert f1(threshold) == max(f1(level / 100) for level in range(1, 100))
    by_photo = verdicts(threshold)
    everything = [verdict for photo in by_photo for verdict in photo]
    matrix = confusion(everything)
    assert [[int(cell or 0) for cell in row[1:]] for row in rows(browser, ".matrix")[1:]] == matrix.tolist()

    kinds = Counter(kind for kind, *_ in everything)
    assert len(kinds) == 5
    totals = [int(text.split()[0]) for text in texts(browser, ".verdicts b")]
    assert totals == [kinds[kind] for kind in ("right", "missed", "alarm", "wrong", "placed")]
    mistakes = [sum(kind != "right" for kind, *_ in photo) for photo in by_photo]
    worst = np.argsort(np.negative(mistakes), kind="stable")[:8]
    assert texts(browser, ".photo h3") == [PHOTOS[index].name for index in worst]

    hits, objects, boxes = matrix.diagonal()[:3], matrix[:3].sum(1), matrix[:, :3].sum(0)
    assert {row[0]: row[1:5] for row in rows(browser, ".classes")[1:]} == {
        name: [
            str(objects[i]),
            f"{hits[i] / boxes[i]:.0%}",
            f"{hits[i] / objects[i]:.0%}",
            f"{one['AP@.50IOU']:.3f}",
        ]
        for i, (name, one) in enumerate(zip(NAMES, scores["per_class"], strict=True))
    }
    assert texts(browser, ".headlines b") == [
        f"{scores['metrics']['DetectionBoxes_Precision/mAP@.50IOU']:.3f}",
        f"{scores['metrics']['DetectionBoxes_Precision/mAP']:.3f}",
        f"{hits.sum() / objects.sum():.0%}",
        f"{hits.sum() / boxes.sum():.0%}",
    ]

    command = shlex.split(texts(browser, "#threshold code")[0])[1:-1]
    images = job.boxwright(*command, job.folder / "photos", "--json").json["images"]
    assert sum(len(image["detections"]) for image in images) == boxes.sum()


def test_names_stay_text_and_nothing_leaves_the_page(trained, tmp_path, browser):
    job = with_model(trained, tmp_path / "<b id=made>")
    shown = [MARKUP, "\u202eשזף\x01", "plum" * 100]
    spelt = ["".join(f"\\{byte:03o}" for byte in name.encode()) for name in shown]
    items = zip(IDS.items(), spelt, strict=True)
    (job.folder / "labels.pbtxt").write_text(
        "".join(
            f'item {{ id: {number} name: "{name}" display_name: "{text}" }}\n'
            for (name, number), text in items
        )
    )
    examples = [photo.example() | {"image/filename": [b"\xff\0" + MARKUP.encode()]} for photo in PHOTOS]
    write_records(job.folder / "test.record", examples)
    job.evaluate()
    page = (job.folder / "run/report.html").read_bytes()
    assert not re.search("[\0-\t\x0b-\x1f\u202e]", page.decode())

    with serving(page) as (address, asked):
        browser.get(address)
        assert texts(browser, "#made, script, img:not(.frame img), a, iframe") == []
        assert "<b id=made>" in browser.title
        assert set(texts(browser, ".classes tbody th")) == {MARKUP, r"\u202eשזף\x01", "plum" * 50 + "..."}
        assert set(texts(browser, ".photo h3")) == {r"\xff\x00" + MARKUP}
        assert browser.execute_script("return performance.getEntriesByType('resource')") == []
        # The policy would stop even a picture that had found its way in.
        browser.execute_async_script(
            "Object.assign(new Image(), {onerror: () => arguments[0](), src: '/leak'})"
        )
        assert asked == ["/"]

        for width in (1200, 500):
            browser.set_window_size(width, 800)
            sizes = browser.execute_script(
                """return [...document.querySelectorAll('.plot > svg, .frame img')]
                     .map(e => [e.clientWidth, e.clientHeight, e.naturalWidth ?? 100])"""
            )
            assert len(sizes) == 6 + 8
            assert np.min(sizes) >= 100
            assert browser.execute_script("return document.body.scrollWidth <= document.body.clientWidth")


def words(job, run="run", name="report.html"):
    return re.sub("<[^>]*>", "", (job.folder / run / name).read_text())


def test_train_and_eval_keep_each_others_parts_over_several_starts(job, browser):
    assert "run/report.html" in job.train("--eval_every_n=0").stderr.splitlines()[-2]
    assert "no evaluation to show" in words(job)
    assert "For 3 steps" in words(job)

    assert "run/report.html" in job.evaluate().stderr.splitlines()[-2]
    assert "figures are of step 3 (ckpt-2)" in words(job)
    assert "For 3 steps" in words(job)

    job.train("--num_train_steps=5", "--eval_every_n=0")
    assert "step 3 (ckpt-2), scored on 6 test photos. Training finished at step 5." in words(job)

    result = job.train("--num_train_steps=10").json
    browser.get((job.folder / "run/report.html").as_uri())
    assert texts(browser, "#progress .marker") == ["step 10"] * 4
    assert "For 10 steps" in words(job)
    # Each start logs its first step and its last.
    loss = browser.execute_script(
        "return [...document.querySelectorAll('.chart')[1].querySelector('polyline').points].map(p => p.x)"
    )
    assert sorted(set(loss)) == [10, 30, 40, 50, 60, 100]
    assert len(rows(browser, ".costs")) == 5
    peak = int(texts(browser, "#costs .big")[1].removesuffix(" MiB"))
    assert result["peak_rss_mib"] - 5 <= peak <= result["peak_rss_mib"]
    assert int(re.search(r"The plan was (\d+)", words(job))[1]) - result["forecast_memory_mib"] in (0, 1)


def test_it_is_written_as_the_run_goes_and_when_it_is_stopped(job):
    with job.start("train", "--num_train_steps=1000000", "--eval_every_n=5") as process:
        await_line(process, "Step 5,")
        await_condition((job.folder / "run/report.html").exists)
        assert re.search(r"figures are of step \d+ \(ckpt-\d+\)", words(job))
        process.terminate()
        result = finish(process)
    assert result.status == 128 + signal.SIGTERM
    assert f"Training had reached step {result.json['step']:,} of 1,000,000." in words(job)


def test_an_eval_that_watches_shows_the_training_of_that_folder(job):
    job.train("--eval_every_n=0")
    job.evaluate("--checkpoint_dir=run", run="scores")
    for part in ("figures are of step 3", "Learning rate", "For 3 steps"):
        assert part in words(job, "scores")


def test_a_new_run_shows_no_evaluation_of_the_one_that_was_deleted(job):
    job.train()
    for path in (job.folder / "run").glob("c[kh]*"):
        path.unlink()
    job.train("--eval_every_n=0")
    assert "no evaluation to show" in words(job)
    assert "For 3 steps" in words(job)


def test_a_file_of_the_users_is_kept_and_a_failure_is_one_warning(job):
    run = job.folder / "run"
    run.mkdir()
    (run / "report.html").write_text("mine")
    assert "boxwright-report.html" in job.train().stderr
    assert "figures are of step 3" in words(job, name="boxwright-report.html")

    (run / "boxwright-report.html").write_text("")
    for result in (job.train("--num_train_steps=6", "--eval_every_n=1"), job.evaluate()):
        assert result.json["step"] == 6
        assert result.finding("report-not-written")["severity"] == "warning"
        assert "Report:" not in result.stderr
    assert (words(job), words(job, name="boxwright-report.html")) == ("mine", "")
