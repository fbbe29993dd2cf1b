"""`submit`, against a Vertex AI and a Cloud Storage of our own."""

import json
import re
import signal
from pathlib import Path

import pytest
from fake_vertex import FakeVertex
from job_files import IMAGE, LOCAL_ARGS, alarms, pool, vertex
from programs import await_line, finish

FLAGS = (
    "--job=job.yaml",
    "--staging=gs://bucket/stage",
    "--project=project",
    "--poll_seconds=0.02",
    "--json",
)
NAME = "projects/project/locations/us-central1/customJobs/1"


def gpu_pool(**more):
    """With a GPU the check times nothing, and so is quick."""
    return pool(gpu="NVIDIA_TESLA_T4", **more)


@pytest.fixture
def service(monkeypatch, storage):
    with FakeVertex() as service:
        monkeypatch.setenv("BOXWRIGHT_VERTEX_ENDPOINT", service.endpoint)
        yield service
    assert not any("Authorization" in headers for _, headers in service.calls)


@pytest.fixture
def submit(job, service):
    (job.folder / "job.yaml").write_text(vertex(gpu_pool()))
    return lambda *flags, **options: job.boxwright("submit", *FLAGS, *flags, cwd=job.folder, **options)


def args_of(request):
    return request["jobSpec"]["workerPoolSpecs"][0]["containerSpec"]["args"]


def test_a_dry_run_prints_the_request_and_touches_nothing(job, submit, service, storage):
    dry = submit("--dry_run", "--region=europe-west4").json
    assert dry["url"] == f"{service.endpoint}/v1/projects/project/locations/europe-west4/customJobs"
    assert (service.calls, storage.names("gs://bucket")) == ([], [])
    printed = job.boxwright("submit", *FLAGS[:-1], "--dry_run", cwd=job.folder).stdout
    assert json.loads(printed) == dry["request"]
    assert submit().json["job"] == {
        "name": NAME,
        "state": "SUCCEEDED",
        "model_dir": "gs://bucket/stage/model",
    }
    assert dry["request"].items() <= service.jobs[0].items()
    assert [f"gs://bucket/{name}" for name in storage.names("gs://bucket")] == sorted(
        upload["to"] for upload in dry["uploads"]
    )


def test_each_command_on_a_job_names_the_next(job, submit):
    def last_line(*words):
        return job.boxwright(*words, cwd=job.folder).stderr.splitlines()[-1]

    checked = last_line("check", "pipeline.config", "--job=job.yaml")
    assert checked == "Next: boxwright submit pipeline.config --job job.yaml --dry_run"
    assert "without --dry_run" in last_line("submit", *FLAGS[:-1], "--dry_run")
    assert "detect --model_dir gs://bucket/stage/model" in last_line("submit", *FLAGS[:-1])


def test_what_is_sent_trains_elsewhere_as_it_does_here(job, submit, storage, tmp_path):
    """With starting weights, records of one name in two folders, and an override that extends a list."""
    job.train(run="start")
    for name in ("a", "b"):
        (job.folder / name).mkdir()
        (job.folder / name / "part.record").write_bytes((job.folder / "train.record").read_bytes())
    job.edit('"train.record"', '"?/part.record"')
    job.edit("num_steps: 3", 'fine_tune_checkpoint: "start" fine_tune_checkpoint_type: "full"')
    flip = "--config_override=train_config { data_augmentation_options { random_vertical_flip {} } }"
    args = ("pipeline.config", "--model_dir", "model", flip, "--num_train_steps=9", "--seed=5")
    (job.folder / "job.yaml").write_text(vertex(gpu_pool(args=("train", *args))))
    request = submit("--num_train_steps=4").json["request"]
    job.train(flip, "--num_train_steps=4", "--seed=5")
    job.folder = job.folder.rename(tmp_path / "moved")
    job.boxwright(*args_of(request), "--device=cpu", cwd=tmp_path)
    storage.get_folder("gs://bucket/stage/model", job.folder / "cloud")
    here, there = job.saved(), job.saved("cloud")
    weights = [name for name in here if name.startswith("model/")]
    assert weights
    assert all((here[name] == there[name]).all() for name in weights)


def test_a_job_that_is_all_in_the_bucket_is_sent_as_it_is(job, submit, storage):
    storage.put_folder("gs://bucket/job", job.folder)
    args = ["train", "--pipeline_config_path=gs://bucket/job/pipeline.config", "--model_dir=gs://bucket/run"]
    (job.folder / "job.yaml").write_text(vertex(gpu_pool(args=args)))
    sent = submit().json
    assert (args_of(sent["request"]), sent["uploads"]) == ([*args[:2], "--device=cuda", args[2]], [])


def test_a_job_that_goes_by_the_clock_keeps_its_limit_of_steps(job, submit):
    args = ["train", "pipeline.config", "--time=2h", "--num_train_steps=5", "--device=cpu"]
    (job.folder / "job.yaml").write_text(vertex(gpu_pool(args=args)))
    assert set(args[2:]) < set(args_of(submit("--dry_run").json["request"]))
    assert "--num_train_steps=7" in args_of(submit("--dry_run", "--num_train_steps=7").json["request"])


def test_a_job_that_only_scores_needs_its_checkpoint(job, submit, service, storage):
    (job.folder / "job.yaml").write_text(vertex(gpu_pool(args=["eval", "--model_dir=gs://bucket/run"])))
    assert submit(status=1).finding("checkpoint-not-found")
    assert not service.jobs
    job.train()
    storage.put_folder("gs://bucket/run", job.folder / "run")
    assert submit().json["job"]["state"] == "SUCCEEDED"


def test_a_faulty_job_is_not_sent(job, submit, service, storage):
    job.edit("num_classes: 3", "num_clases: 3")
    assert submit(status=1).json["request"] is None
    assert (service.calls, storage.names("gs://bucket")) == ([], [])


@pytest.mark.parametrize(
    ("flags", "text", "code"),
    [
        (["--project=p"], vertex(gpu_pool()), "job-staging"),
        (["--staging=gs://bucket"], vertex(gpu_pool()), "submit-project"),
        ([*FLAGS[1:2], "--project=../x"], vertex(gpu_pool()), "submit-project"),
        ([*FLAGS[1:3], "--region=localhost/#"], vertex(gpu_pool()), "job-region"),
        (FLAGS[1:3], vertex(gpu_pool(args=["main.py"])), "job-program"),
        (FLAGS[1:3], "trainingInput: {scaleTier: CUSTOM, masterType: standard_p100}", "job-image"),
    ],
    ids=range(6),
)
def test_what_submit_needs_beyond_a_sound_job(job, service, storage, flags, text, code):
    (job.folder / "job.yaml").write_text(text)
    result = job.boxwright("submit", "--job=job.yaml", "--json", *flags, cwd=job.folder, status=1)
    assert {alarm for alarm in alarms(result) if alarm[0] == "E"} == {f"E {code}"}
    assert (service.calls, storage.names("gs://bucket")) == ([], [])


def test_a_job_is_started_once_unless_it_is_asked_for_again(submit, service):
    service.course = ["RUNNING", "FAILED"]
    failed = submit(status=1)
    assert "non-zero status" in failed.finding("job-failed")["message"]
    assert "submitted before" in submit(status=1).stderr
    assert len(service.jobs) == 1
    service.course = ["SUCCEEDED"]
    assert "Staged 0 of 4 files" in submit("--again").stderr
    assert submit().json["job"]["name"].endswith("/2")
    assert submit("--num_train_steps=5").json["job"]["name"].endswith("/3")


@pytest.mark.parametrize("fault", [("drop",), (503,), (504,)])
def test_a_lost_reply_starts_no_second_job(submit, service, fault):
    service.faults["create"] = [fault]
    service.hidden_for = 3
    assert submit().json["job"]["state"] == "SUCCEEDED"
    assert (service.count("create"), len(service.jobs)) == (1, 1)


def test_an_earlier_job_does_not_pass_for_the_lost_one(submit, service):
    submit()
    service.faults["create"] = ["drop"]
    assert submit("--again", status=1).finding("submit-unconfirmed")
    assert (service.count("create"), len(service.jobs)) == (2, 1)


def test_calls_that_surely_did_nothing_are_repeated(submit, service):
    service.faults = {"create": [429, 429], "list": [503, "drop"], "get": [500] * 8, "cancel": []}
    assert submit().json["job"]["state"] == "SUCCEEDED"
    assert (service.count("create"), len(service.jobs)) == (3, 1)


@pytest.mark.parametrize(
    ("verb", "faults", "code"),
    [
        ("create", [400], "submit-refused"),
        ("create", [403], "submit-denied"),
        ("create", [429] * 6, "submit-refused"),
        ("list", [401], "submit-credentials"),
        ("list", [503] * 6, "submit-unreachable"),
    ],
)
def test_a_refusal_is_passed_on(submit, service, verb, faults, code):
    service.faults[verb] = list(faults)
    assert f"the mock says {faults[0]}" in submit(status=1).finding(code)["message"]
    assert not service.jobs


def test_ctrl_c_leaves_the_job_running_and_cancel_ends_it(job, submit, service):
    service.course = ["RUNNING"]
    with job.boxwright.start("submit", *FLAGS, cwd=job.folder) as process:
        await_line(process, "The job is running")
        process.send_signal(signal.SIGINT)
        stopped = finish(process)
    assert (stopped.status, stopped.json["job"]["state"]) == (130, "RUNNING")
    assert submit("--no_wait", "--again").json["job"]["name"] == NAME
    assert submit("--num_train_steps=5", status=1).finding("submit-folder-in-use")["where"] == NAME
    assert (len(service.jobs), service.count("cancel")) == (1, 0)
    job.config.unlink()
    assert submit("--cancel").json["job"]["state"] == "CANCELLED"
    assert submit("--cancel", status=1).finding("submit-nothing-to-cancel")


def test_a_job_that_is_cancelled_elsewhere_is_a_failure(submit, service):
    service.course = ["RUNNING", "CANCELLING"]
    assert "CANCELLED" in submit(status=1).finding("job-failed")["message"]


def test_text_stays_text(job, submit):
    name = 'a "b" \\ & ü\n'
    spec = json.loads(vertex(gpu_pool(args=(*LOCAL_ARGS[:2], '--model_dir=gs://bucket/x" OR a=&b'))))
    (job.folder / "job.yaml").write_text(json.dumps({"displayName": name, "jobSpec": spec}))
    request = submit().json["request"]
    assert request["displayName"] == name
    assert args_of(request)[-1] == '--model_dir=gs://bucket/x" OR a=&b'


def test_the_image_holds_what_its_build_reads():
    root = Path(__file__).parents[2]
    kept = [line[1:] for line in (root / ".dockerignore").read_text().splitlines() if line.startswith("!")]
    assert all(list(root.glob(pattern)) for pattern in kept)
    read = re.findall(r"(?:add_subdirectory|include)\((\w+)", (root / "CMakeLists.txt").read_text())
    assert {*read, "proto", "run", "environment.yml"} <= set(kept)
    variable = re.search(r"RUN (\w+)=", (root / "Dockerfile").read_text())[1]
    assert f"${{{variable}:-" in (root / "run").read_text()


@pytest.mark.slow
def test_googles_own_types_accept_the_request(job, submit, vertex_python):
    """And Boxwright takes every field that they have."""
    peer = Path(__file__).with_name("peers") / "vertex_types.py"
    full = json.loads(vertex_python(peer, "example").stdout)
    spec = full["jobSpec"]
    spec["workerPoolSpecs"] = [
        spec["workerPoolSpecs"][0] | gpu_pool(diskSpec={"bootDiskSizeGb": 200}),
        gpu_pool(),
    ]
    legacy = "{masterType: standard_v100, jobDir: 'gs://bucket/a', scheduling: {maxRunningTime: 9s}}"
    for text in (json.dumps(full), legacy):
        (job.folder / "job.yaml").write_text(text)
        request = submit("--dry_run", f"--image={IMAGE}").json["request"]
        parsed = json.loads(vertex_python(peer, "parse", input=json.dumps(request)).stdout)
        assert parsed["jobSpec"]["scheduling"]["timeout"] == "9s"
        assert parsed["jobSpec"].keys() == request["jobSpec"].keys()
        assert text is legacy or request["jobSpec"].keys() == spec.keys()
