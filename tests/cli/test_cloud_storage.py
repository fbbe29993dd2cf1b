"""Every path may be in a bucket, and what comes of it is what comes of a local one."""

import gzip
import random
import re
import signal
import socket
import sys
import threading
from dataclasses import replace
from pathlib import Path
from urllib.request import Request, urlopen

import pytest
from annotated import FORMATS, Folder
from fake_storage import FAULTS, FakeMetadataServer, RefusalError
from jobs import Job, unusual
from photos import draw_examples, draw_photo
from PIL import Image
from programs import Program, await_condition, await_line, finish
from tf_files import differing, latest_checkpoint, read_checkpoint, read_events, to_record

STEPS = 12
CONFIG = "gs://bucket/job/pipeline.config"
RUN = "gs://bucket/run"
QUICK = ("--eval_every_n=0", "--seed=5", "--threads=2")
ENDLESS = "--num_train_steps=1000000"


class CloudJob:
    """A Job whose files are in gs://bucket/job. The commands run in an empty folder."""

    def __init__(self, job, storage, folder):
        self.local, self.storage, self.folder = job, storage, folder
        self.copies = 0
        folder.mkdir()
        for path in job.folder.iterdir():
            if path.is_file():
                storage.put(f"gs://bucket/job/{path.name}", path.read_bytes())

    def edit(self, old, new):
        text = self.storage.get(CONFIG).decode()
        assert old in text
        self.storage.put(CONFIG, text.replace(old, new).encode())

    def __call__(self, *words, **options):
        return self.local.boxwright(*words, "--json", cwd=self.folder, **options)

    def start(self, *words):
        return self.local.boxwright.start(*words, "--json", cwd=self.folder)

    def train(self, *flags, steps=STEPS, run=RUN, **options):
        return self(
            "train", CONFIG, "--model_dir", run, "--num_train_steps", steps, *QUICK, *flags, **options
        )

    def start_training(self, *flags):
        return self.start("train", CONFIG, "--model_dir", RUN, *QUICK, *flags)

    def download(self, url=RUN):
        self.copies += 1
        return self.storage.get_folder(url, self.folder.with_name(f"copy-{self.copies}"))

    def saved(self, url=RUN):
        return read_checkpoint(latest_checkpoint(self.download(url)))

    def bytes_read(self, name):
        return sum(request.bytes_sent for request in self.storage.requests if name in request.name)


@pytest.fixture(scope="module")
def local(boxwright, tmp_path_factory):
    job = Job(boxwright, tmp_path_factory.mktemp("local")).write()
    job.train(*QUICK, "--num_train_steps", STEPS)
    return job


@pytest.fixture
def cloud(local, storage, tmp_path):
    return CloudJob(local, storage, tmp_path / "empty")


def refusing(status, wanted=lambda request: True):
    def refuse(request):
        if wanted(request):
            raise RefusalError(status, "As the test wishes")

    return refuse


def error_codes(result):
    return {finding["code"] for finding in result.json["findings"] if finding["severity"] == "error"}


def padded_records(count, size):
    """Records that are long, but quick to make and to learn from."""
    draws = random.Random(0)
    records = [to_record(one | {"padding": [draws.randbytes(size)]}) for one in draw_examples(11)]
    return b"".join(draws.choice(records) for _ in range(count))


@pytest.mark.parametrize("seed", [1, 2])
def test_faults_change_no_weight_and_lose_no_event(cloud, storage, local, seed):
    storage.inject_faults(0.25, seed)
    cloud.train("--checkpoint_every_n=1", steps=5)
    result = cloud.train("--checkpoint_every_n=1")
    assert "Resuming from gs://bucket/run/ckpt-6, at step 5" in result.stderr
    assert not unusual(result.json["findings"])
    assert storage.injected.keys() == {*FAULTS, "short page"}
    assert not differing(cloud.saved(), local.saved())
    assert sum(name.endswith(".index") for name in storage.names(RUN)) == 7
    losses = read_events(cloud.download() / "train")["Loss/total_loss"]
    assert losses.keys() == {1, 5, 6, STEPS}
    assert losses[STEPS] == read_events(local.folder / "run/train")["Loss/total_loss"][STEPS]
    assert not list(cloud.folder.iterdir())


def test_long_uploads_are_resumed_where_they_were_cut(job, storage):
    job.edit("depth_multiplier: 0.25", "depth_multiplier: 0.75")
    job.train(*QUICK)
    cloud = CloudJob(job, storage, job.folder / "empty")
    faults = iter(["upload cut", "503", None, "reply lost", "upload cut", "dropped"] * 3)
    storage.before = lambda request: next(faults, None) if request.kind == "chunk" else None
    cloud.train(steps=3)
    assert storage.injected["upload cut"] > 2
    assert not differing(cloud.saved(), job.saved())


@pytest.mark.parametrize("name", ["ckpt-2.data", "ckpt-2.index"])
def test_a_failed_upload_publishes_nothing(job, storage, monkeypatch, name):
    monkeypatch.setenv("BOXWRIGHT_RETRY_SECONDS", "1")
    job.edit("depth_multiplier: 0.25", "depth_multiplier: 0.75")
    cloud = CloudJob(job, storage, job.folder / "empty")

    def cut(request):
        is_first_chunk = request.headers.get("content-range", "").startswith("bytes 0-")
        is_start = request.query.get("uploadType") == "resumable"
        return "upload cut" if name in request.name and not is_start and not is_first_chunk else None

    storage.before = cut
    assert name in cloud.train(steps=1, status=1).finding("cloud-unavailable")["where"]
    assert not [one for one in storage.names(RUN) if "ckpt-2" in one]
    assert cloud.saved()["step"] == [0]


def test_shards_compressed_files_and_flags_are_found_beside_the_config(cloud, storage, local):
    records = [to_record(example) for example in draw_examples(22)]
    storage.put("gs://bucket/job/data/a/part-00000-of-00003", b"".join(records[:9]))
    storage.put("gs://bucket/job/data/a/part-00001-of-00003", gzip.compress(b"".join(records[9:15])))
    rest = b"".join(records[15:])
    storage.put("gs://bucket/job/data/b/part-00002-of-00003", gzip.compress(rest), unpacked=rest)
    for other in (
        "data/",
        "data/a/.part-00000-of-00003",
        "data/a/part-00000-of-00003/deeper",
        "data/a/party",
    ):
        storage.put(f"gs://bucket/job/{other}", b"not records")
    labels = storage.get("gs://bucket/job/labels.pbtxt")
    storage.put("gs://bucket/job/labels.pbtxt", gzip.compress(labels), unpacked=labels)
    storage.put("gs://bucket/job/boxwright.toml", b"checkpoint_every_n = 4")
    cloud.edit('"train.record"', '"../job//data/[ab]/*-?????-of-00003"')
    assert "boxwright.toml" in cloud.train().stderr
    assert "ckpt-4.index" in storage.names(RUN)
    assert not differing(cloud.saved(), local.saved())


@pytest.mark.skipif(Path("/gcs/bucket").exists(), reason="that is a folder of this machine")
def test_the_mounted_spelling_is_the_same_bucket(cloud, local):
    cloud.edit('"train.record"', '"/gcs/bucket/job/train.rec*"')
    cloud.train(steps=4, run="/gcs/bucket/run/")
    cloud.train()
    assert not differing(cloud.saved(), local.saved())


def test_records_are_fetched_once_if_they_fit_and_a_resumed_run_fetches_only_its_own(cloud, storage):
    records = padded_records(400, 30_000)
    storage.put("gs://bucket/job/train.record", records)
    cloud.train(steps=2)
    assert cloud.bytes_read("train.record") == len(records)
    storage.requests.clear()
    cloud.train(steps=4)
    # Those of two steps, and those by which the memory is judged.
    assert cloud.bytes_read("train.record") < len(records) / 4


def test_two_workers_share_the_saved_index_and_give_the_local_weights(job, storage):
    records = padded_records(400, 30_000)
    (job.folder / "train.record").write_bytes(records)
    job.train(*QUICK, "--num_workers=2", "--num_train_steps=4")
    cloud = CloudJob(job, storage, job.folder / "empty")
    cloud.train("--num_workers=2", steps=2)
    storage.requests.clear()
    cloud.train("--num_workers=2", steps=4)
    assert cloud.bytes_read("train.record") < len(records) / 2
    assert not differing(cloud.saved(), job.saved())


def test_records_far_beyond_the_cache_give_the_same_weights(job, storage, monkeypatch):
    (job.folder / "train.record").write_bytes(padded_records(300, 30_000))
    job.train(*QUICK, "--num_train_steps=20")
    cloud = CloudJob(job, storage, job.folder / "empty")
    monkeypatch.setenv("BOXWRIGHT_CACHE_MIB", "1")
    storage.inject_faults(0.05, 3)
    cloud.train(steps=10)
    result = cloud.train(steps=20).json
    assert not differing(cloud.saved(), job.saved())
    assert result["peak_rss_mib"] <= result["forecast_memory_mib"] + 5


def test_records_are_asked_for_many_steps_ahead(cloud, storage):
    storage.put("gs://bucket/job/train.record", padded_records(2000, 100))
    cloud.train(steps=1)
    storage.requests.clear()
    # The run cannot reach its third step until it has asked for those of its twentieth.
    many_asked = threading.Event()

    def hold_saves(request):
        if sum("train.record" in one.name for one in storage.requests) > 64 + 4 * 20:
            many_asked.set()
        if request.kind == "write" and "ckpt-3" in request.name and not many_asked.wait(60):
            raise RefusalError(400, "Too few records were asked for")

    storage.before = hold_saves
    cloud.train("--checkpoint_every_n=2", steps=40)


@pytest.mark.parametrize("fault", ["cloud-unavailable", "cloud-file-changed"])
def test_a_record_that_cannot_be_fetched_is_never_skipped(cloud, storage, monkeypatch, fault):
    storage.put("gs://bucket/job/train.record", padded_records(3000, 100))
    cloud.train(steps=1)
    monkeypatch.setenv("BOXWRIGHT_RETRY_SECONDS", "0")
    with cloud.start_training(ENDLESS) as process:
        await_line(process, "Training ")
        if fault == "cloud-unavailable":
            storage.before = refusing(503, lambda request: "train.record" in request.name)
        else:
            storage.put("gs://bucket/job/train.record", padded_records(3000, 101))
        result = finish(process)
    assert error_codes(result) == {fault}
    assert "skipped" not in result.stderr


def test_a_killed_run_starts_again_at_once(cloud, storage, local):
    for moment in ("ckpt-3.data", "ckpt-5.index", "checkpoint"):
        reached = threading.Event()

        def hold(request, moment=moment, reached=reached):
            if request.kind in ("write", "chunk") and request.name.startswith(f"run/{moment}"):
                reached.set()
                return "dropped"
            return None

        storage.before = hold
        with cloud.start_training(ENDLESS, "--checkpoint_every_n=1"):
            await_condition(reached.is_set)
    storage.before = lambda request: None
    assert cloud.train().findings("run-was-killed")
    assert not differing(cloud.saved(), local.saved())


@pytest.mark.parametrize(
    ("kinds", "name"),
    [
        ("write chunk", "ckpt-3.data"),
        ("write", "ckpt-3.index"),
        ("write", "checkpoint"),
        ("delete", "ckpt-1"),
    ],
)
def test_an_older_run_undoes_nothing_of_a_newer_one_however_late_its_request(
    cloud, storage, local, kinds, name
):
    reached, released = threading.Event(), threading.Event()

    def hold_once(request):
        is_it = request.kind in kinds and request.name.startswith(f"run/{name}")
        if is_it and "ckpt-2.index" in storage.names(RUN) and not reached.is_set():
            reached.set()
            released.wait()

    storage.before = hold_once
    with cloud.start_training(ENDLESS, "--checkpoint_every_n=1") as older:
        await_condition(reached.is_set)
        cloud.train()
        kept = {one: storage.get(f"{RUN}/{one}") for one in storage.names(RUN) if "ckpt-1." not in one}
        released.set()
        assert "newer run" in finish(older).finding("folder-locked")["message"]
    assert {one: storage.get(f"{RUN}/{one}") for one in kept} == kept
    assert not differing(cloud.saved(), local.saved())


def test_eval_follows_a_run_and_its_scores_reach_the_bucket(cloud, local):
    steps = f"--config_override=train_config {{ num_steps: {STEPS} }}"
    with cloud.start("eval", CONFIG, "--model_dir", RUN, "--checkpoint_dir", RUN, steps) as follower:
        await_line(follower, "Waiting")
        cloud.train()
        result = finish(follower).json
    assert result["step"] == STEPS
    assert result["metrics"] == local.evaluate().json["metrics"]
    assert STEPS in read_events(cloud.download() / "eval")["DetectionBoxes_Precision/mAP"]


def test_events_appear_while_the_run_goes_on_and_a_signal_saves(cloud, storage):
    with cloud.start_training(ENDLESS) as process:
        await_condition(lambda: storage.names(f"{RUN}/train"))
        process.send_signal(signal.SIGTERM)
        result = finish(process)
    assert result.status == 128 + signal.SIGTERM
    assert cloud.saved()["step"] == [result.json["step"]]


def test_long_event_files_are_continued_in_new_ones(cloud, storage, local):
    noise = Image.frombytes("RGB", (700, 700), random.Random(0).randbytes(3 * 700 * 700))
    example = replace(draw_photo(0), image=noise).example()
    storage.put("gs://bucket/job/test.record", to_record(example) * 10)
    storage.put_folder(RUN, local.folder / "run")
    cloud("eval", CONFIG, "--model_dir", RUN)
    folder = cloud.download() / "eval"
    assert len(list(folder.iterdir())) > 1
    assert sum(tag.startswith("eval_side_by_side") for tag in read_events(folder)) == 10


def test_a_checkpoint_in_a_bucket_starts_a_run(cloud, storage, local):
    storage.put_folder("gs://bucket/zoo", local.folder / "run")
    start = 'train_config { fine_tune_checkpoint: "%s" fine_tune_checkpoint_type: "full" }'
    local.train(*QUICK, run=cloud.folder / "twin", override=start % (local.folder / "run/ckpt-2"))
    cloud.train("--config_override", start % "gs://bucket/zoo/ckpt-2", steps=3)
    assert not differing(cloud.saved(), local.saved(cloud.folder / "twin"))
    # Not one for each tensor.
    assert sum("zoo/ckpt-2.data" in request.name for request in storage.requests) < 20


def test_detect_and_check_read_and_draw_in_a_bucket(cloud, storage, local, tmp_path):
    (tmp_path / "photos").mkdir()
    for number in range(3):
        draw_photo(number).image.save(tmp_path / f"photos/é {number}#?.jpg")
    storage.put_folder("gs://bucket/photos", tmp_path / "photos")
    storage.put("gs://bucket/photos/folder.jpg/inside", b"")
    storage.put_folder(RUN, local.folder / "run")
    expected = local.detect(tmp_path / "photos", "--min_score=0", "--out", tmp_path / "drawn").json["images"]
    found = cloud(
        "detect", "--model_dir", RUN, "gs://bucket/photos/", "--min_score=0", "--out=gs://bucket/drawn"
    )
    assert [one["detections"] for one in found.json["images"]] == [one["detections"] for one in expected]
    drawn = {name: storage.get(f"gs://bucket/drawn/{name}") for name in storage.names("gs://bucket/drawn")}
    assert drawn == {path.name: path.read_bytes() for path in (tmp_path / "drawn").iterdir()}
    cloud("check", CONFIG, "--out=gs://bucket/checked")
    assert "train-sample-01.jpg" in storage.names("gs://bucket/checked")


@pytest.mark.parametrize("form", FORMATS)
def test_convert_reads_and_writes_a_bucket(boxwright, storage, tmp_path, form):
    folder = Folder(boxwright, tmp_path / "set")
    folder.annotate(form, [folder.draw(0), folder.draw(1, "deep/é 1.png"), folder.draw(2)])
    storage.put_folder("gs://bucket/set", folder.path)
    folder.convert("--num_shards=2")
    storage.put("gs://bucket/out/train.record", b"of an earlier run")
    storage.inject_faults(0.1, 4)
    sources = ("--images=gs://bucket/set/images", "--annotations=gs://bucket/set/annotations")
    boxwright("convert", *sources, "--output=gs://bucket/out/train.record", "--num_shards=2")
    written = {name: storage.get(f"gs://bucket/out/{name}") for name in storage.names("gs://bucket/out")}
    assert written == {path.name: path.read_bytes() for path in (folder.path / "out").iterdir()}


@pytest.mark.parametrize(
    ("path", "code", "text"),
    [
        ("gs://other/train.record", "cloud-no-bucket", "no bucket other"),
        ("/gcs/no-such-bucket/train*", "cloud-no-bucket", "no bucket no-such-bucket"),
        (
            "gs://bucket/job/trian.record",
            "config-file-not-found",
            "Did you mean gs://bucket/job/train.record?",
        ),
        (
            "gs://bucket/jobs/train.record",
            "config-file-not-found",
            "Did you mean gs://bucket/job/train.record?",
        ),
        ("gs://bucket/job", "config-file-not-found", "that is a folder"),
        ("gs://${YOUR_GCS_BUCKET}/train.record", "cloud-address", "cannot be the name of a bucket"),
        ("gs://bucket/" + "a" * 1025, "cloud-address", "1024 bytes"),
        ("gs://bucket/closed/train.record", "cloud-permission", "roles/storage.objectViewer"),
        ("s3://bucket/train.record", "unsupported-url", "s3://"),
    ],
    ids=lambda value: value[:30],
)
def test_each_wrong_path_has_its_own_message(cloud, storage, path, code, text):
    storage.before = refusing(403, lambda request: request.name.startswith("closed"))
    cloud.edit('"train.record"', f'"{path}"')
    result = cloud("check", CONFIG, status=1)
    assert error_codes(result) == {code}
    assert re.match(rf"{CONFIG}:\d+", result.finding(code)["where"])
    assert text in result.stderr


def test_a_flags_path_that_cannot_be_used_is_told(cloud, storage):
    assert error_codes(cloud.train(run="gs://other/run", status=1)) == {"cloud-no-bucket"}
    assert error_codes(cloud("check", "gs://bucket/absent.config", status=1)) == {"file-not-found"}
    storage.put("gs://bucket/boxes.csv", b"filename,class,xmin,ymin,xmax,ymax\na.jpg,plum,1,1,9,9\n")
    words = (
        "--images=gs://bucket/absent",
        "--annotations=gs://bucket/boxes.csv",
        "--output=gs://bucket/out/a",
    )
    assert cloud("convert", *words, status=1).finding("file-not-found")["where"] == "gs://bucket/absent"
    assert not storage.names("gs://bucket/out")
    storage.before = refusing(403, lambda request: request.method != "GET")
    assert error_codes(cloud.train(status=1)) == {"cloud-permission"}


@pytest.mark.parametrize("variable", ["BOXWRIGHT_CACHE_MIB", "BOXWRIGHT_RETRY_SECONDS"])
def test_a_setting_that_is_no_number_is_refused(cloud, monkeypatch, variable):
    monkeypatch.setenv(variable, "2G")
    assert variable in cloud("check", CONFIG, status=1).finding("cloud-setting")["message"]


def test_a_service_that_stays_down_is_waited_for_once(local, storage, monkeypatch):
    monkeypatch.setenv("BOXWRIGHT_RETRY_SECONDS", "1")
    storage.before = refusing(503)
    paths = " ".join(f'input_path: "gs://bucket/{number}"' for number in range(20))
    readers = f"train_input_reader {{ tf_record_input_reader {{ {paths} }} }}"
    result = local.boxwright("check", local.config, "--config_override", readers, "--json", status=1)
    assert error_codes(result) == {"cloud-unavailable"}
    assert len(storage.requests) < 40


def test_ctrl_c_ends_the_retries(cloud, storage, monkeypatch):
    monkeypatch.setenv("BOXWRIGHT_RETRY_SECONDS", "100000")
    storage.before = refusing(503)
    with cloud.start("check", CONFIG) as process:
        await_condition(lambda: storage.requests)
        process.send_signal(signal.SIGINT)
        assert error_codes(finish(process)) == {"cloud-unavailable"}


@pytest.fixture
def metadata(storage, monkeypatch, tmp_path):
    """Makes the storage the real service, for which credentials are needed, and gives their only source."""
    with FakeMetadataServer() as server:
        monkeypatch.setenv("GCE_METADATA_ROOT", server.host)
        monkeypatch.setenv("BOXWRIGHT_STORAGE_ENDPOINT", storage.endpoint)
        monkeypatch.delenv("CLOUD_STORAGE_EMULATOR_ENDPOINT")
        monkeypatch.delenv("NO_GCE_CHECK")
        (tmp_path / "home").mkdir()
        monkeypatch.setenv("HOME", str(tmp_path / "home"))
        storage.token = "secret"
        yield server


def test_missing_credentials_are_told_without_asking_the_service(cloud, storage, metadata, monkeypatch):
    assert "gcloud auth" in cloud("check", CONFIG, status=1).finding("cloud-credentials")["fix"]
    assert metadata.requests
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", "absent-key.json")
    assert "absent-key.json" in cloud("check", CONFIG, status=1).finding("cloud-credentials")["message"]
    assert not storage.requests


def test_no_gce_check_keeps_it_from_the_metadata_server(cloud, metadata, monkeypatch):
    monkeypatch.setenv("NO_GCE_CHECK", "True")
    assert "NO_GCE_CHECK" in cloud("check", CONFIG, status=1).finding("cloud-credentials")["message"]
    assert not metadata.requests


def test_a_metadata_server_that_never_answers_is_given_up(cloud, metadata, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("GCE_METADATA_ROOT", f"127.0.0.1:{silent.getsockname()[1]}")
        assert error_codes(cloud("check", CONFIG, status=1, timeout=100)) == {"cloud-credentials"}


def test_the_machines_token_is_sent_and_a_wrong_one_is_told(cloud, metadata):
    metadata.token = "secret"
    assert cloud("check", CONFIG).json["datasets"][0]["images"] == 22
    metadata.token = "expired"
    assert "does not accept" in cloud("check", CONFIG, status=1).finding("cloud-credentials")["message"]


def test_an_emulator_of_others_gives_the_same_weights(job, monkeypatch):
    job.edit("depth_multiplier: 0.25", "depth_multiplier: 0.5")
    job.train(*QUICK, "--num_train_steps=4")
    # It cannot be asked to choose a port, since it writes its own into the addresses of uploads.
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    monkeypatch.setenv("CLOUD_STORAGE_EMULATOR_ENDPOINT", f"http://127.0.0.1:{port}")
    words = (
        "start",
        "--host=127.0.0.1",
        f"--port={port}",
        "--in-memory",
        "--quiet",
        "--default-bucket=bucket",
    )
    with Program(Path(sys.executable)).start("-m", "gcp_storage_emulator", *words, cwd=job.folder):
        await_condition(lambda: is_listening(port))
        for name in ("pipeline.config", "labels.pbtxt", "train.record", "test.record"):
            target = f"http://127.0.0.1:{port}/upload/storage/v1/b/bucket/o?uploadType=media&name=job/{name}"
            upload = Request(target, (job.folder / name).read_bytes(), {"Content-Type": "text/plain"})
            urlopen(upload).close()
        for steps in (2, 4):
            job.boxwright("train", CONFIG, "--model_dir", RUN, *QUICK, "--num_train_steps", steps)
        for name in ("ckpt-3.index", "ckpt-3.data-00000-of-00001"):
            with urlopen(f"http://127.0.0.1:{port}/storage/v1/b/bucket/o/run%2F{name}?alt=media") as reply:
                (job.folder / name).write_bytes(reply.read())
    assert not differing(read_checkpoint(job.folder / "ckpt-3"), job.saved())


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
