"""What `check --job` and `plan --job` say of a cloud job's file, and of the job on its machines."""

import gzip
import json
import re
from pathlib import Path

import pytest
from job_files import IMAGE, LOCAL_ARGS, alarms, pool, vertex

# Of so small a job.
USUAL = {"W steps-too-few", "W eval-on-training-photos"}
BARE = ("train",)
T4 = "NVIDIA_TESLA_T4"

YAML = f"""\
workerPoolSpecs:
  - machineSpec:
      machineType: n1-standard-4
      acceleratorType: {T4}
      acceleratorCount: 1
    replicaCount: 1
    containerSpec:
      imageUri: {IMAGE}
      args:
        - train
        - --model_dir=model
scheduling:
  timeout: 7200s
"""
LEGACY = "trainingInput:\n  scaleTier: CUSTOM\n  masterType: n1-standard-8\n"


def side(pixels):
    resizer = f"fixed_shape_resizer {{ height: {pixels} width: {pixels} }}"
    return f"model {{ ssd {{ image_resizer {{ {resizer} }} }} }}"


@pytest.fixture
def run(boxwright, tmp_path):
    """Runs a command on a job file, in a folder that has nothing else unless one is named."""

    def run(text, *flags, command="check", folder=tmp_path):
        (folder / "job.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        result = boxwright(command, "--job=job.yaml", "--json", *flags, cwd=folder, status=None)
        assert result.status == any(code.startswith("E ") for code in alarms(result)), result.stderr
        documented = (Path(__file__).parents[2] / "docs/findings.md").read_text()
        for finding in result.json["findings"]:
            assert finding["where"]
            assert finding["fix"]
            assert f"`{finding['code']}`" in documented or not finding["code"].startswith("job-")
        return result

    return run


def said(result):
    return " ".join(" ".join(finding.values()) for finding in result.json["findings"])


@pytest.mark.parametrize(
    "text",
    [
        YAML.replace("\n", "\r\n").encode("utf-8-sig"),
        YAML.replace("\n", "\r\n").encode("utf-16"),
        YAML.replace("\n", "\r"),
        re.sub(r"(?m)^[ -]*[a-zA-Z]+:", lambda key: re.sub("[A-Z]", r"_\g<0>", key[0]).lower(), YAML),
        YAML.replace(": 1\n", ": '1'  # one\n"),
        "---\n# A job\njobSpec:\n" + re.sub("(?m)^(?=.)", "  ", YAML) + "state: JOB_STATE_FAILED\n---\n",
        YAML.replace("  - machineSpec", "    machineSpec"),
        YAML.replace("replicaCount: 1", "<<: [{replicaCount: 1}, {replicaCount: 5}]"),
        json.dumps(
            json.loads(
                vertex(pool(gpu=T4, count="1", args=LOCAL_ARGS[::2]), scheduling={"timeout": "7200s"})
            ),
            indent="\t",
        ),
    ],
    ids=["bom", "utf-16", "cr", "snake_case", "quoted", "described", "no dash", "merge", "json"],
)
def test_every_way_to_write_a_job_gives_the_same_request(run, storage, text):
    def request(text):
        flags = ("--dry_run", "--staging=gs://bucket", "--allow=job-no-config")
        return run(text, *flags, command="submit").json["request"]

    plain = request(YAML)
    assert plain["jobSpec"]["workerPoolSpecs"][0]["machineSpec"]["acceleratorCount"] == 1
    assert request(text)["jobSpec"] == plain["jobSpec"]


@pytest.mark.parametrize(
    ("old", "new", "alarm", "place", "mention"),
    [
        ("machineType", "machineTyp", "E job-field", "3:7", "Did you mean machineType?"),
        ("      acceleratorCount", "    acceleratorCount", "E job-field", "5:5", "belongs under machineSpec"),
        ("scheduling:", "region: us-east1\nscheduling:", "E job-field", "12:1", "--region"),
        ("replicaCount: 1", "replicaCount: 1\n    replica_count: 1", "E job-field", "7:5", "twice"),
        ("    replicaCount", "\treplicaCount", "E job-file", "6:1", "tab"),
        ("    replicaCount", "  \N{NO-BREAK SPACE} replicaCount", "E job-file", "6:3", "no-break space"),
        ("replicaCount: 1", "replicaCount:\N{NO-BREAK SPACE}1", "E job-file", "6:18", "no-break space"),
        ("workerPoolSpecs", "```yaml\nworkerPoolSpecs", "E job-file", "1:1", "Markdown"),
        ("scheduling:", "---\nscheduling:", "E job-file", "13:1", "second document"),
        ("replicaCount: 1", "replicaCount: one", "E job-value", "6:5", "whole number"),
        ("replicaCount: 1", "replicaCount: 3", "E job-workers", "6:5", "replicaCount: 2"),
        ("replicaCount: 1", "replicaCount: {{ n }}", "E job-template", "6:5", "placeholder"),
        ("=model", "=gs://${BUCKET}/run", "E job-template", "11:11", "${BUCKET}"),
        ("7200s", "2h", "E job-value", "13:3", "7200s"),
        ("standard-4", "standard-7", "E job-machine", "3:7", "n1-standard-8"),
        ("standard-4", "standrad-4", "E job-machine", "3:7", "Did you mean n1-standard-4?"),
        ("n1-standard-4", "n2d-standard-4", "W job-machine", "3:7", "--memory"),
        ("n1-standard-4", "e2-standard-4", "E job-accelerator", "4:7", "n1-standard-8"),
        ("n1-standard-4", "n1-standard-32", "W job-accelerator", "5:7", "2 or 4"),
        (T4, "NVIDIA_L4", "E job-accelerator", "4:7", "g2-standard-8"),
        (T4, "NVIDIA_T4", "E job-value", "4:7", f"Did you mean {T4}?"),
        (T4, "NVIDIA_TESLA_K80", "E job-accelerator", "4:7", "withdrawn"),
        (T4, "TPU_V3", "E job-accelerator", "4:7", "TPU"),
        ("acceleratorCount: 1", "acceleratorCount: 2", "W job-machines-idle", "5:7", "--num_workers=2"),
        ("      acceleratorCount: 1\n", "", "E job-accelerator", "4:7", "acceleratorCount"),
        (f"      acceleratorType: {T4}\n", "", "E job-accelerator", "4:7", "no type"),
        (f"      imageUri: {IMAGE}\n", "", "E job-image", "2:5", "imageUri"),
        (IMAGE, f"https://{IMAGE}", "E job-image", "8:7", "no scheme"),
        ("--model_dir=", "--modle_dir=", "E job-args", "11:11", "Did you mean --model_dir?"),
        ("--model_dir=", "--train_dir=", "E job-args", "11:11", "Did you mean --model_dir?"),
        ("--model_dir=", "--model_dir ", "E job-args", "11:11", "several words"),
        ("- train", "- --num_train_steps=10k", "E job-args", "10:11", "whole number"),
        ("- train", "- --use_tpu=true", "E flag-not-built", "10:11", "TPU"),
        ("- train", "- --device=cpu", "W job-machines-idle", "10:11", "GPU idle"),
        ("- train", "- --config_override=a { b: 1 }", "E job-value", "10:11", "quotes"),
        ("=model", "=/tmp/model", "E job-local-path", "11:11", "lost"),
    ],
)
def test_a_fault_is_named_with_its_place_and_fix(run, old, new, alarm, place, mention):
    assert old in YAML
    result = run(YAML.replace(old, new))
    assert alarms(result) - {"E job-no-config"} == {alarm}
    finding = result.finding(alarm[2:])
    assert finding["where"] == f"job.yaml:{place}"
    assert mention in finding["message"] + finding["fix"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (vertex(pool(args=BARE), pool(args=BARE, count=3), {}, pool(args=BARE)), set()),
        (vertex(pool(args=BARE), {}, pool(args=BARE)), {"W job-machines-idle"}),
        (vertex(pool(args=BARE), pool("n1-standard-8", args=BARE)), {"W job-workers"}),
        (vertex(pool(args=BARE), pool(args=("train", "--seed=1"))), {"E job-workers"}),
        (vertex(*[pool(args=BARE), {}, {}, {}, pool(args=BARE)]), {"E job-workers"}),
        (vertex(pool(args=BARE), pool(args=("train", "--num_workers=3"))), {"E job-workers"}),
        (vertex(pool(args=BARE), pool(args=BARE), scheduling={"disableRetries": True}), {"W job-workers"}),
        (vertex({}, pool(args=BARE)), {"E job-machine", "E job-image"}),
        (vertex(pool("g2-standard-24", "NVIDIA_L4", 1, args=BARE)), {"E job-accelerator"}),
        (vertex(pool("g2-standard-32", "NVIDIA_L4", 1, args=BARE)), set()),
        (vertex(pool("a2-highgpu-1g", args=BARE)), {"W job-accelerator"}),
        (LEGACY + "  region: europe-west4\n", set()),
        (LEGACY + "  region: us-central1-a\n", {"E job-region"}),
        (LEGACY + "  region: us-centrl1\n", {"E job-region"}),
        (LEGACY + "  region: example.com/\n", {"E job-region"}),
        (LEGACY + "  region: us-west9\n", {"W job-region"}),
        (LEGACY + "  workerCount: 2\n", {"E job-missing"}),
        (LEGACY + "labels: {Team: x}\n", {"E job-value"}),
        (LEGACY.replace("CUSTOM", "BASIC"), {"E job-field"}),
        (LEGACY.replace("n1-standard-8", "standard_gpuu"), {"E job-machine"}),
        ("trainingInput:\n  scaleTier: CUSTOM\n", {"E job-machine"}),
        ("", {"E job-file"}),
        ("just words", {"E job-file"}),
        ("[" * 100_000, {"E job-file"}),
        ("workerPoolSpecs: &a {<<: *a}", {"E job-file"}),
        (f"workerPoolSpecs: [&p {{containerSpec: {{args: [{'a,' * 500}]}}}}{', *p' * 500}]", {"E job-file"}),
        (
            vertex(pool(args=("train", "caf\xe9"))).replace("\\u00e9", "\xe9").encode("latin-1"),
            {"E job-value"},
        ),
    ],
    ids=range(27),
)
def test_pools_regions_and_whole_files(run, text, expected):
    assert alarms(run(text)) == expected


def test_a_legacy_job_keeps_all_that_it_said(run, job, storage):
    text = """\
jobId: pets_7
labels: {team: vision}
trainingInput:
  scaleTier: custom
  masterType: standard_gpu
  masterConfig: {diskConfig: {bootDiskSizeGb: 200}}
  workerType: standard_gpu
  workerCount: "1"
  parameterServerType: standard
  parameterServerCount: 3
  region: europe-west4
  pythonModule: object_detection.model_main_tf2
  packageUris: [gs://bucket/object_detection.tar.gz]
  jobDir: gs://bucket/pets
  scheduling: {maxRunningTime: 3600s}
  args: [--pipeline_config_path, pipeline.config, --num_train_steps, 010]
"""
    result = run(text, folder=job.folder)
    assert {"E job-accelerator-gone", "W job-machines-idle"} <= alarms(result)
    assert "job.yaml:5:3" in said(result)
    assert "europe-west4" in job.boxwright("check", "--job=job.yaml", cwd=job.folder, status=1).stdout
    equivalent = result.json["vertex_equivalent"]
    request = run(equivalent, "--dry_run", f"--image={IMAGE}", command="submit", folder=job.folder).json[
        "request"
    ]
    assert (request["displayName"], request["labels"]["team"]) == ("pets_7", "vision")
    first, second = request["jobSpec"]["workerPoolSpecs"]
    assert first["machineSpec"] == second["machineSpec"] == pool("n1-standard-8", T4)["machineSpec"]
    assert first["diskSpec"] == {"bootDiskSizeGb": 200}
    args = " ".join(second["containerSpec"]["args"])
    assert "--pipeline_config_path=gs://bucket/pets/staged/" in args
    assert "--num_train_steps 010" in args
    assert '- "010"' in equivalent


def test_the_equivalent_is_what_submit_sends(run, job, storage):
    text = "{scaleTier: STANDARD_1, jobDir: 'gs://bucket/a', scheduling: {maxRunningTime: 9000s}}"
    flags = ("--dry_run", f"--image={IMAGE}", "--config_override=train_config { batch_size: 20 }")
    equivalent = run(text).json["vertex_equivalent"]
    old, new = (
        run(one, *flags, command="submit", folder=job.folder).json["request"] for one in (text, equivalent)
    )
    assert old["jobSpec"] == new["jobSpec"]
    pools = old["jobSpec"]["workerPoolSpecs"]
    assert [(one["machineSpec"]["machineType"], one["replicaCount"]) for one in pools] == [
        ("n1-highcpu-8", 1),
        ("n1-highcpu-8", 4),
    ]
    assert "--model_dir=gs://bucket/a/model" in pools[1]["containerSpec"]["args"]
    assert old["jobSpec"]["scheduling"] == {"timeout": "9000s", "restartJobOnWorkerRestart": True}


_GONE, _IDLE, _OTHER = "E job-accelerator-gone", "W job-machines-idle", "W job-program"
# From reading each. None of the Vertex AI jobs runs Boxwright or the original.
CORPUS = {
    "mlengine-60_workers.yaml": {_IDLE, "W job-workers"},
    "mlengine-basic_tier_commented.yaml": set(),
    "mlengine-cars.yml": {_GONE, _IDLE},
    "mlengine-official.yml": {_GONE, _IDLE},
    "mlengine-pedestrians-cpu_only.yml": {_IDLE},
    "mlengine-raccoon.yml": {_GONE, _IDLE},
    "mlengine-runtime_1_9.yml": {_GONE, _IDLE},
    "mlengine-single_p100.yaml": set(),
    "mlengine-six_classes.yml": {_GONE, _IDLE, "W job-workers"},
    "mlengine-tpu.yaml": {_GONE},
    "mlengine-tpu_hyperparameters.yaml": {_GONE, "E job-not-built"},
    "vertex-cpu_map_not_list.yaml": {_OTHER},
    "vertex-map_not_list.yaml": set(),
    "vertex-python_package.yaml": {_OTHER},
    "vertex-t4.yaml": {_OTHER},
    "vertex-two_pools.yaml": {_OTHER, _IDLE, "W job-machine"},
    "vertex-unindented_list.yaml": {"E job-template"},
    "vertex-variables.yaml": {"E job-template", "W job-template"},
}


def test_other_peoples_files_get_their_verdicts(run, shared):
    files = sorted((shared / "corpus/jobs").iterdir())
    results = {file.name: run(file.read_bytes()) for file in files}
    assert {name: alarms(result) for name, result in results.items()} == CORPUS
    for name, result in results.items():
        equivalent = result.json["vertex_equivalent"]
        assert (equivalent is not None) == name.startswith("mlengine")
        if equivalent:
            assert run(equivalent).status == 0


def test_the_config_and_flags_come_from_the_jobs_args(run, job):
    args = ("train", "pipeline.config", "--model_dir", "model", "--num_train_steps=21", "--eval_every_n=5")
    text = vertex(pool("n1-highcpu-2", args=args), pool("n1-highcpu-2", args=args))
    checked = run(text, folder=job.folder)
    assert alarms(checked) - USUAL == {"W job-batch"}
    assert checked.json["datasets"][0]["images"] == 22
    plan = run(text, "--eval_every_n=7", command="plan", folder=job.folder).json
    assert (plan["steps"], plan["evaluations"], plan["workers"], plan["threads"]) == (21, 3, 2, 2)
    assert plan["allowed_memory_mib"] == int(1.8 * 1024 * 7 / 8)


@pytest.mark.parametrize(
    ("config", "flags", "expected"),
    [
        ("pipline.config", (), {"E job-config-not-found"}),
        ("pipline.config", ("pipeline.config",), {"E job-config-not-found"}),
        ("/app/pipeline.config", (), {"E job-local-path"}),
        ("/app/pipeline.config", ("--allow=job-local-path",), {"W job-local-path"}),
        ("gs://bucket/absent.config", (), {"E job-config-not-found", "W job-local-path"}),
        ("gs://absent/pipeline.config", (), {"E cloud-no-bucket", "W job-local-path"}),
        ("gs:/bucket/pipeline.config", (), {"E job-config-not-found"}),
    ],
)
def test_a_config_that_is_not_there(run, job, storage, config, flags, expected):
    text = vertex(pool(gpu=T4, args=("train", f"--pipeline_config_path={config}", "--model_dir=model")))
    assert alarms(run(text, *flags, folder=job.folder)) - USUAL == expected


def test_local_paths_in_a_job_that_names_a_bucket(run, job, storage):
    args = ("train", "gs://bucket/job/pipeline.config", "--model_dir=gs://bucket/run")
    storage.put_folder("gs://bucket/job", job.folder)
    # Its relative paths mean the bucket's files, though the working folder has the like.
    assert alarms(run(vertex(pool(gpu=T4, args=args)), folder=job.folder)) == USUAL
    job.edit('"train.record"', f'"{job.folder}/train.record"')
    storage.put_folder("gs://bucket/job", job.folder)
    finding = run(vertex(pool(gpu=T4, args=args))).finding("job-local-path")
    line = next(n for n, text in enumerate(job.config.read_text().splitlines(), 1) if "train.record" in text)
    assert finding["severity"] == "warning"
    assert finding["where"].startswith(f"gs://bucket/job/pipeline.config:{line}:")


def test_a_bucket_out_of_reach_is_not_the_jobs_fault(run, storage, monkeypatch):
    storage.token = "one that the program does not have"
    text = vertex(pool(args=("train", "gs://bucket/pipeline.config", "--model_dir=gs://bucket/run")))
    assert alarms(run(text)) == {"W job-not-checked"}
    assert run(text, "--dry_run", command="submit").json["request"]
    assert alarms(run(text, "--project=project", command="submit")) == {"E job-not-checked"}


def test_a_machine_that_is_too_small_is_told_one_that_fits(run, job):
    def check(machine, gpu=None):
        size = (
            side(6000)
            if gpu is None
            else side(3000) + "model { ssd { feature_extractor { depth_multiplier: 1 } } }"
        )
        flags = ("--config_override", size + "train_config { batch_size: 1 }")
        return run(
            vertex(pool(machine, gpu, args=(*LOCAL_ARGS, "--eval_every_n=0"))), *flags, folder=job.folder
        )

    finding = check("n1-highcpu-2").finding("job-memory")
    assert (finding["severity"], finding["where"]) == ("error", "job.yaml:5:9")
    assert "host memory" in finding["message"]
    larger = re.search(r"Use (n1-[\w-]+),", finding["fix"])[1]
    assert not check(larger).findings("job-memory")

    finding = check("n1-highmem-16", "NVIDIA_TESLA_P4").finding("job-memory")
    assert (finding["severity"], finding["where"]) == ("error", "job.yaml:6:9")
    assert "GPU memory" in finding["message"]
    gpu, machine = re.search(r"Use (\w+) on ([\w-]+),", finding["fix"]).groups()
    assert not check(machine, gpu).findings("job-memory")


@pytest.mark.parametrize(
    ("workers", "batch", "expected"),
    [(5, 4, {"E job-batch"}), (2, 4, {"W job-batch"}), (2, 8, set()), (2, 32, {"W job-batch"})],
)
def test_the_batch_and_the_data_must_suit_the_workers(run, job, workers, batch, expected):
    text = vertex(pool(gpu=T4), pool(gpu=T4, count=workers - 1))
    result = run(text, f"--config_override=train_config {{ batch_size: {batch} }}", folder=job.folder)
    assert alarms(result) - USUAL == expected


def test_flags_that_the_machine_cannot_meet(run, job):
    def check(*flags):
        return alarms(run(vertex(pool(gpu=T4, args=(*LOCAL_ARGS, *flags))), folder=job.folder)) - USUAL

    assert check("--memory=64G", "--threads=32") == {"E job-memory", "W job-args"}
    assert check("--precision=bf16") == {"E job-accelerator"}


def test_compressed_records_need_disk(run, job):
    text = vertex(pool(gpu=T4, diskSpec={"bootDiskSizeGb": 20}))
    assert "unpack" not in said(run(text, folder=job.folder))
    records = job.folder / "train.record"
    records.write_bytes(gzip.compress(records.read_bytes()))
    assert "unpack to 1 GB" in said(run(text, folder=job.folder))


def test_a_run_longer_than_the_time_limit(run, job):
    text = vertex(scheduling={"timeout": "60s"})
    finding = run(text, "--num_train_steps=100000000", folder=job.folder).finding("job-time")
    assert finding["severity"] == "error"
    assert re.search(r"Set timeout to \d+s", finding["fix"])
    job.edit("num_steps: 3", "")
    assert "paid for until" in run(text, folder=job.folder).finding("job-time")["message"]


def test_time_is_held_against_the_time_limit_without_a_forecast(run, job):
    job.edit("num_steps: 3", "")
    timed = YAML.replace("- train", "- train\n        - --time={}")
    assert run(timed.format("3h"), folder=job.folder).finding("job-time")["severity"] == "error"
    assert not run(timed.format("1h"), folder=job.folder).findings("job-time")
    plan = run(vertex(), "--time=2h", command="plan", folder=job.folder).json
    assert plan["total_seconds"] == pytest.approx(7200, rel=0.01)
