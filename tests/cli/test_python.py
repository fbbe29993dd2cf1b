"""The Python package, against the command that it shares its code with."""

import importlib
import os
import pickle
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from photos import draw_photo
from programs import Program, await_line, finish
from tf_files import differing

PYTHON = Program(Path(sys.executable))


@pytest.fixture(scope="module")
def package():
    return importlib.import_module("boxwright")


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    paths = [
        tmp_path_factory.mktemp("photos") / os.fsdecode(b"caf\xe9 %d.png" % number) for number in range(5)
    ]
    for number, path in enumerate(paths):
        draw_photo(number).image.save(path)
    return paths


def test_training_gives_the_commands_weights_and_tells_of_each_step(package, job, capfd):
    steps = []
    result = package.train(
        job.config, job.folder / "python", steps.append, seed=4, eval_every_n=2, quiet=True
    )
    assert capfd.readouterr() == ("", "")
    assert [(one["step"], bool(one["metrics"])) for one in steps] == [(1, False), (2, True), (3, True)]
    assert steps[-1]["total_loss"] == result["total_loss"] == job.train("--seed=4").json["total_loss"]
    assert not differing(job.saved(), job.saved("python"))


def test_a_callback_stops_a_run_which_is_saved(package, job):
    words = (job.config, job.folder / "run")
    assert package.train(*words, lambda now: now["step"] < 5, num_train_steps=1000)["step"] == 5
    assert package.train(*words, lambda _: {}, num_train_steps=6)["step"] == 6
    with pytest.raises(ZeroDivisionError):
        package.train(*words, lambda now: 1 / (7 - now["step"]), num_train_steps=1000)
    assert package.evaluate(*words)["step"] == 7


def test_ctrl_c_saves_and_raises(job):
    # A shell has its background jobs ignore the signal, and Python would leave it so.
    script = """import boxwright, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
boxwright.train("pipeline.config", "run", num_train_steps=10**7, eval_every_n=0)"""
    with PYTHON.start("-c", script, cwd=job.folder) as process:
        await_line(process, "step ")
        process.send_signal(signal.SIGINT)
        result = finish(process)
    assert result.stderr.endswith("KeyboardInterrupt\n")
    assert f"Stopped at step {job.evaluate().json['step']}," in result.stderr


def test_other_threads_run_meanwhile(package, job):
    seen = set()
    with ThreadPoolExecutor() as pool:
        run = pool.submit(
            package.train, job.config, job.folder / "run", num_train_steps=150, checkpoint_every_n=50
        )
        while not run.done():
            seen.add(len(list(job.folder.glob("run/*.index"))))
    assert run.result()["step"] == 150
    assert seen & {1, 2, 3}


def test_an_error_carries_the_findings(package, job):
    with pytest.raises(package.Error, match="num_clases") as raised:
        package.check(job.config, config_override=["model { ssd { num_clases: 3 } }"])
    assert {"config-unknown-field", "steps-too-few"} <= {one["code"] for one in raised.value.findings}
    assert pickle.loads(pickle.dumps(raised.value)).findings == raised.value.findings
    with pytest.raises(package.Error, match="--sead"):
        package.train(job.config, job.folder / "run", sead=1)
    with pytest.raises(package.Error, match="boxwright train"):
        package.train(job.config, job.folder / "run", num_workers=2)
    assert not (job.folder / "run").exists()


def test_the_other_commands_give_their_json(package, trained, tmp_path):
    assert package.check(trained.config)["datasets"] == trained.command("check").json["datasets"]
    assert package.plan(trained.config, threads=1, record_summaries=False)["micro_batch"] == 8
    files = package.export(
        trained.folder / "run", tmp_path, format=["onnx", "tflite"], ssd_use_regular_nms=True
    )["files"]
    assert [Path(file).name for file in files[:2]] == ["model.onnx", "model.tflite"]
    assert trained.boxwright("--version").stdout.split() == ["boxwright", package.__version__]


def test_photos_become_records_and_a_job(package, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.chdir(tmp_path)
    (folder := Path("-photos")).mkdir()
    (folder / "classes.txt").write_text("fruit\n")
    for number in range(12):
        draw_photo(number).image.save(folder / f"{number}.jpg")
        (folder / f"{number}.txt").write_text("0 0.25 0.5 0.4 0.4\n")
    assert package.convert(folder, folder, "all.record")["datasets"][0]["boxes_per_class"] == {"fruit": 12}
    assert Path(package.init(folder, "job", time="1m")["config"]).is_file()


def as_json(detections):
    return [
        {"class": label, "class_id": number, "score": score, "box": list(box)}
        for label, number, score, box in detections
    ]


def test_a_detector_gives_what_detect_gives_for_files_and_arrays(package, trained, photos):
    expected = [image["detections"] for image in trained.detect(*photos, "--min_score=0.2").json["images"]]
    detector = package.Detector(trained.folder / "run", min_score=0.2)
    assert [as_json(found) for found in detector.detect_all(photos)] == expected
    arrays = [np.asarray(draw_photo(number).image) for number in range(5)]
    assert [as_json(found) for found in detector.detect_all(iter(arrays))] == expected
    scattered = arrays[0][..., ::-1].copy()[..., ::-1]
    with ThreadPoolExecutor(3) as pool:
        for found in pool.map(detector.detect, [scattered, arrays[0], str(photos[0])] * 5):
            assert [one.label for one in found] == [one["class"] for one in expected[0]]
            assert [one.score for one in found] == pytest.approx(
                [one["score"] for one in expected[0]], abs=1e-5
            )
    assert len(detector.detect_all(arrays * 30)) == 150


def test_a_detector_names_a_wrong_photo_and_goes_on(package, trained, photos, tmp_path):
    detector = package.Detector(trained.folder / "run")
    before = detector.detect(photos[0])
    with pytest.raises(package.Error, match=r"absent\.jpg"):
        detector.detect_all([photos[1], tmp_path / "absent.jpg", photos[2]])
    with pytest.raises(package.Error, match="0 x 4"):
        detector.detect_all([photos[1], np.zeros((0, 4, 3), np.uint8)])
    for wrong in (
        np.zeros((4, 4, 3)),
        np.zeros((4, 4), np.uint8),
        np.zeros((4, 4, 4), np.uint8),
        b"JFIF",
        None,
    ):
        with pytest.raises(TypeError, match="a photo must be"):
            detector.detect(wrong)
    assert detector.detect(photos[0]) == before
    with pytest.raises(package.Error, match="no such folder"):
        package.Detector(tmp_path / "absent")
    with pytest.raises(package.Error, match="min_score"):
        package.Detector(trained.folder / "run", min_score=50)


def test_frames_may_share_one_array(package, trained):
    frames = [np.asarray(draw_photo(number).image) for number in (0, 2, 4, 6)]
    shared = frames[0].copy()
    detector = package.Detector(trained.folder / "run")
    assert detector.detect_all(np.add(frame, 0, out=shared) for frame in frames) == detector.detect_all(
        frames
    )


def test_python_may_end_while_a_daemon_thread_detects(trained):
    script = """import boxwright, itertools, numpy, threading, time
frames = itertools.repeat(numpy.zeros((9, 9, 3), "uint8"))
threading.Thread(target=boxwright.Detector("run").detect_all, args=[frames], daemon=True).start()
time.sleep(0.3)
print("done")"""
    assert PYTHON("-c", script, cwd=trained.folder).stdout == "done\n"


def test_an_instruction_set_holds_for_one_call(package, job):
    package.train(job.config, job.folder / "slow", instruction_set="baseline")
    package.train(job.config, job.folder / "python")
    job.train()
    assert not differing(job.saved(), job.saved("python"))


def test_a_locale_with_decimal_commas_changes_no_number(job, tmp_path):
    (tmp_path / "numbers").write_text('LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\nEND LC_NUMERIC\n')
    # It warns, with status 1, of the categories that are left out.
    Program(Path("localedef"))("-c", "-i", tmp_path / "numbers", tmp_path / "comma", status=None)
    script = """import boxwright, locale
locale.setlocale(locale.LC_NUMERIC, "comma")
boxwright.train("pipeline.config", "python")
print(boxwright.plan("pipeline.config", time="0.5h", memory="1.5G")["allowed_memory_mib"], locale.str(1.5))"""
    assert (
        PYTHON("-c", script, cwd=job.folder, env=os.environ | {"LOCPATH": str(tmp_path)}).stdout
        == "1536 1,5\n"
    )
    job.train()
    assert not differing(job.saved(), job.saved("python"))


def test_the_plug_in_is_looked_for_beside_the_library_and_not_beside_python(job):
    script = """import boxwright
boxwright.train("pipeline.config", "run", device="torch-cpu")
print(open("/proc/self/maps").read())"""
    loaded = {
        Path(word).name: Path(word).parent for word in PYTHON("-c", script, cwd=job.folder).stdout.split()
    }
    assert loaded["libboxwright_torch.so"] == loaded["libboxwright.so"]
