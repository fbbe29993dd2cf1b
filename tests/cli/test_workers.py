"""Several workers make one run, wherever they are, and end together whatever befalls one of them."""

import fcntl
import json
import os
import re
import signal
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from hosts import Network, private_network
from jobs import FASTER_RCNN, SSD, TRAIN_PHOTOS, Job, optimizer, unusual
from photos import draw_examples
from programs import await_line, finish
from tf_files import differing, write_records

FLAGS = ("--eval_every_n=0", "--seed=5")
ENDLESS = "--num_train_steps=1000000"
BRIEF = "--worker_timeout=4"
PORT = 2222
FROZEN = "model { ssd { freeze_batchnorm: true } }"
SQUARE = "model { faster_rcnn { image_resizer { fixed_shape_resizer { height: 64 width: 64 } } } }"


def batch_of(size):
    return f"train_config {{ batch_size: {size} }}"


def cluster_spec(rank, size, types=("workerpool0", "workerpool1"), variable="CLUSTER_SPEC"):
    primary, *others = (f"host-{number}:{PORT}" for number in range(size))
    task = {"type": types[min(rank, 1)], "index": max(rank - 1, 0)}
    return {variable: json.dumps({"cluster": {types[0]: [primary], types[1]: others}, "task": task})}


def tf_config(rank, size):
    return cluster_spec(rank, size, ("chief", "worker"), "TF_CONFIG")


def ranks(rank, size):
    return {
        "RANK": str(rank),
        "WORLD_SIZE": str(size),
        "MASTER_ADDR": Network.address(0),
        "MASTER_PORT": str(PORT),
    }


@dataclass
class Cluster:
    job: Job
    network: Network
    stack: ExitStack

    def on(self, host, folder=None):
        return Job(self.network.hosts[host].running(self.job.boxwright), folder or self.job.folder)

    def start(self, rank, size, *flags, place=cluster_spec, host=None, folder=None, run="run", **options):
        """Only the primary is given the real model folder."""
        job = self.on(rank if host is None else host, folder)
        options |= {"run": "unseen" if rank else run, "env": os.environ | place(rank, size)}
        return self.stack.enter_context(job.start("train", *FLAGS, "--threads=1", *flags, **options))

    def start_all(self, size, *flags, **options):
        return [self.start(rank, size, *flags, **options) for rank in range(size)]

    def train(self, size, *flags, **options):
        return finish_all(self.start_all(size, *flags, **options))[0]

    def under_way(self, size, *flags, **options):
        workers = self.start_all(size, ENDLESS, *flags, **options)
        await_line(workers[0], "step 1/")
        return workers


@pytest.fixture
def cluster(job, tmp_path):
    with ExitStack() as stack:
        try:
            network = stack.enter_context(private_network(tmp_path, 4))
        except (OSError, AssertionError) as error:
            (pytest.fail if "CI" in os.environ else pytest.skip)(f"needs network namespaces: {error}")
        yield Cluster(job, network, stack)


def finish_all(workers, status=0):
    results = [finish(worker) for worker in workers]
    assert {result.status for result in results} == {status}, "\n".join(one.stderr for one in results)
    return results


def assert_same_steps(job, run, other):
    """The two runs moved the weights alike, to a thousandth of the way."""
    start, ours, theirs = (
        np.concatenate([values for _, values in sorted(tensors.items()) if values.dtype == "<f4"])
        for tensors in (job.first_saved(run), job.saved(run), job.saved(other))
    )
    assert np.linalg.norm(ours - theirs) < 1e-3 * np.linalg.norm(ours - start)


def children_of(process):
    return [int(pid) for pid in Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()]


@pytest.mark.parametrize(
    ("order", "place", "model", "override"),
    [
        ((1, 0), cluster_spec, SSD, FROZEN),
        ((0, 1), ranks, SSD, FROZEN + batch_of(5) + optimizer(settings="use_moving_average: true")),
        (
            (2, 0, 3, 1),
            tf_config,
            SSD,
            FROZEN + batch_of(7) + "train_config { gradient_clipping_by_norm: 1 }",
        ),
        ((1, 0), cluster_spec, FASTER_RCNN, SQUARE + batch_of(3) + optimizer(rate=1e-5)),
    ],
    ids=["two", "uneven", "four", "two stages"],
)
def test_workers_match_one_process(cluster, order, place, model, override):
    job = cluster.job.write(model)
    alone = job.train(*FLAGS, run="alone", override=override)
    workers = {}
    for rank in order:
        workers[rank] = cluster.start(rank, len(order), place=place, override=override)
        if rank == order[0]:
            await_line(workers[rank], "Waiting")
    primary, *others = finish_all([workers[rank] for rank in sorted(order)])
    assert (primary.json["step"], primary.json["workers"]) == (3, len(order))
    assert primary.json["total_loss"] == pytest.approx(alone.json["total_loss"], rel=1e-4)
    assert primary.json["findings"] == alone.json["findings"]
    assert_same_steps(job, "run", "alone")
    assert not (job.folder / "unseen").exists()
    assert all("loss" not in other.stderr and not other.json["findings"] for other in others)


def test_they_wait_for_names_and_say_for_whom(cluster):
    cluster.network.publish_names(known=False)
    primary, first = (cluster.start(rank, 3) for rank in (0, 1))
    await_line(first, f"for the primary (host-0) on port {PORT}: the name does not resolve")
    await_line(primary, "for worker 1 (host-1), worker 2 (host-2).")
    cluster.network.publish_names()
    await_line(first, "for worker 2 (host-2).")
    # One that is started again while they gather takes its own place.
    first.kill()
    await_line(primary, "for worker 2 (host-2).")
    await_line(primary, "for worker 1 (host-1), worker 2 (host-2).")
    finish_all([primary, cluster.start(1, 3), cluster.start(2, 3)])


def test_waiting_has_an_end(cluster):
    for rank, awaited in enumerate(["worker 1 (host-1)", "Connection refused"]):
        [result] = finish_all([cluster.start(rank, 2, "--worker_wait=1")], status=1)
        assert awaited in result.finding("worker-missing")["message"]


def test_a_worker_may_share_the_primarys_machine(cluster):
    finish_all([cluster.start(rank, 3, host=host) for rank, host in enumerate((0, 0, 2))])


@pytest.mark.parametrize("victim", [0, 2])
def test_a_killed_worker_ends_all_and_the_job_resumes_exactly(cluster, victim):
    job = cluster.job
    override = batch_of(12) + optimizer("adam", 0.001, "use_moving_average: true")
    workers = cluster.under_way(3, "--checkpoint_every_n=1", override=override)
    await_line(workers[0], "Time:")
    workers.pop(victim).kill()
    for result in finish_all(workers, status=1):
        assert f"host-{victim}" in result.finding("worker-lost")["where"]
    last = ("--num_train_steps", job.saved()["step"][0] + 3)
    resumed = cluster.train(3, *last, override=override)
    assert "Resuming" in resumed.stderr
    assert not resumed.findings("resume-differs")
    cluster.train(3, *last, run="unbroken", override=override)
    assert not differing(job.saved(), job.saved("unbroken"))


def test_a_dead_link_ends_all_and_the_primary_saves(cluster):
    workers = cluster.under_way(3, BRIEF)
    cluster.network.unplug(1)
    results = finish_all(workers, status=1)
    lost = [result.finding("worker-lost")["where"] for result in results]
    assert lost == ["worker 1 (host-1)", "the primary (host-0)", "worker 1 (host-1)"]
    assert cluster.job.saved()["step"] >= 1


def test_workers_that_reach_only_the_primary_are_told(cluster):
    workers = cluster.under_way(3, BRIEF)
    cluster.network.divide(1, 2)
    for result in finish_all(workers, status=1):
        result.finding("worker-unreachable")


def test_a_busy_primary_is_not_lost(cluster):
    """It is held up in mid-run, for longer than the timeout, by a reader that takes no messages."""
    primary, worker = cluster.under_way(2, BRIEF, "--eval_every_n=1")
    capacity = fcntl.fcntl(primary.stderr, fcntl.F_GETPIPE_SZ)
    filler = os.open(f"/proc/{primary.pid}/fd/2", os.O_WRONLY | os.O_NONBLOCK)
    with suppress(BlockingIOError):
        for _ in range(capacity):
            os.write(filler, b" ")
    os.close(filler)
    time.sleep(7)
    assert (primary.poll(), worker.poll()) == (None, None)
    worker.terminate()
    finish_all([primary, worker], status=128 + signal.SIGTERM)


def test_a_signal_to_any_worker_saves_and_stops_all(cluster):
    workers = cluster.under_way(3, "--eval_every_n=2")
    workers[2].terminate()
    results = finish_all(workers, status=128 + signal.SIGTERM)
    assert {result.json["step"] for result in results} == {cluster.job.saved()["step"][0]}


def test_a_signal_while_they_gather_stops_all(cluster):
    primary, worker = (cluster.start(rank, 3) for rank in (0, 1))
    await_line(worker, "for worker 2")
    worker.terminate()
    finish_all([primary, worker], status=128 + signal.SIGTERM)


def test_a_loss_that_is_not_finite_stops_all(cluster):
    results = finish_all(cluster.start_all(2, ENDLESS, override=optimizer(rate=1e12)), status=1)
    [message] = {result.finding("loss-not-finite")["message"] for result in results}
    assert message.count("train.record") == 4
    assert cluster.job.saved()["step"] == 0


def test_a_fault_that_one_worker_finds_is_told_by_all(cluster, tmp_path):
    other = Job(cluster.job.boxwright, tmp_path / "other").write()
    (other.folder / "train.record").unlink()
    primary, _ = finish_all([cluster.start(0, 2), cluster.start(1, 2, folder=other.folder)], status=1)
    assert primary.finding("worker-failed")["where"] == "worker 1 (host-1)"
    assert "train.record" in primary.finding("config-file-not-found")["message"]


@pytest.mark.parametrize(
    "cause", ["config", "records", "seed", "precision", "number of workers", "this rank"]
)
def test_workers_that_disagree_are_refused(cluster, tmp_path, cause):
    other = Job(cluster.job.boxwright, tmp_path / "other").write()
    if cause == "config":
        other.edit("min_area: 0.7", "min_area: 0.6")
    if cause == "records":
        write_records(other.folder / "train.record", draw_examples(TRAIN_PHOTOS)[::-1])
    flags = {"seed": ["--seed=6"], "precision": ["--precision=bf16"]}.get(cause, [])
    size = 3 if cause == "this rank" else 2
    workers = [
        cluster.start(0, size),
        cluster.start(1, size + (cause == "number of workers"), *flags, folder=other.folder),
        *([cluster.start(1, size, host=2)] if cause == "this rank" else []),
    ]
    for result in finish_all(workers, status=1):
        assert cause in result.finding("workers-disagree")["message"]
    assert not list(cluster.job.folder.glob("run/ckpt*"))


def test_unlike_machines_keep_one_model_and_resume_exactly(cluster, tmp_path):
    other = Job(cluster.job.boxwright, tmp_path / "other").write()
    (other.folder / "test.record").unlink()
    for run, steps in (("run", 2), ("run", 4), ("unbroken", 4)):
        options = {"run": run, "override": batch_of(8) + optimizer("adam", 0.001)}
        unlike = ("--instruction_set=baseline", "--threads=5")
        workers = [
            cluster.start(0, 2, "--num_train_steps", steps, **options),
            cluster.start(1, 2, "--num_train_steps", steps, *unlike, folder=other.folder, **options),
        ]
        assert not unusual(finish_all(workers)[0].json["findings"])
    assert not differing(cluster.job.saved(), cluster.job.saved("unbroken"))


def test_it_resumes_with_another_number_of_workers(cluster):
    job = cluster.on(0)
    job.train(*FLAGS, "--num_train_steps=6", run="alone", override=FROZEN)
    job.train(*FLAGS, "--num_train_steps=2", override=FROZEN)
    for steps, before, now in ((4, 1, 3), (6, 3, 1)):
        result = job.train(*FLAGS, "--num_train_steps", steps, "--num_workers", now, override=FROZEN)
        assert f"number of workers {before} is now {now}" in result.finding("resume-differs")["message"]
    assert_same_steps(job, "run", "alone")


def test_local_workers_match_a_cluster_and_keep_to_their_memory(cluster):
    job = cluster.on(0)
    cluster.train(2, run="cluster")
    result = job.train("--seed=5", "--num_workers=2", "--memory=1G")
    assert not differing(job.saved(), job.saved("cluster"))
    assert result.json["metrics"]
    assert result.stderr.count("Training") == 1
    assert "MiB of 512 for each worker" in result.stderr
    plan = job.command("plan", "--num_workers=2", "--memory=1G", run="new").json
    assert (plan["workers"], plan["micro_batch"], plan["allowed_memory_mib"]) == (2, 2, 512)
    assert plan["peak_memory_mib"] == pytest.approx(result.json["peak_rss_mib"], rel=0.2)


@pytest.mark.parametrize("victim", ["primary", "worker", "both"])
def test_local_workers_stay_on_loopback_and_leave_no_process(cluster, victim):
    with cluster.on(0).start("train", *FLAGS, ENDLESS, "--num_workers=3", start_new_session=True) as primary:
        await_line(primary, "step 1/")
        children = children_of(primary)
        assert len(children) == 2
        sockets = cluster.network.hosts[0].shell("ss -Htuln")
        assert set(re.findall(r"(\S+):\d+ ", sockets)) == {"127.0.0.1"}
        if victim == "both":
            os.killpg(primary.pid, signal.SIGTERM)
        else:
            os.kill(primary.pid if victim == "primary" else children[1], signal.SIGKILL)
        # The children hold its pipe, so this waits for them too.
        result = finish(primary)
    assert result.status == {"primary": -signal.SIGKILL, "worker": 1, "both": 128 + signal.SIGTERM}[victim]
    assert result.stderr.count("[worker-lost]") == {"primary": 2, "worker": 1, "both": 0}[victim]


def test_workers_train_from_a_bucket_into_a_bucket(job, storage):
    for name in ("pipeline.config", "labels.pbtxt", "train.record", "test.record"):
        storage.put(f"gs://bucket/job/{name}", (job.folder / name).read_bytes())
    flags = (*FLAGS, "--num_workers=2")
    job.train(*flags)
    words = ("train", "gs://bucket/job/pipeline.config", "--model_dir=gs://bucket/run", *flags)
    for steps in (2, 3):
        job.boxwright(*words, "--num_train_steps", steps, cwd=job.folder.parent)
    storage.get_folder("gs://bucket/run", job.folder / "copy")
    assert not differing(job.saved(), job.saved("copy"))


def test_a_batch_must_give_each_worker_a_photo(cluster):
    for command in ("train", "plan"):
        result = cluster.on(0).command(command, "--num_workers=3", override=batch_of(2), status=1)
        assert result.stderr.count("[batch-too-small]") == 1


def test_one_worker_needs_no_plugin_and_several_do(job):
    without = os.environ | {"BOXWRIGHT_TORCH_PLUGIN": str(job.folder / "none.so")}
    assert job.train(*FLAGS, env=without | cluster_spec(0, 1)).json["workers"] == 1
    assert job.train("--num_workers=2", env=without, status=1).finding("plugin-missing")


def test_servers_idle_and_an_evaluator_follows_the_checkpoints(job):
    def task(kind):
        pools = {"chief": ["a:1"], "worker": ["b:1"], "ps": ["c:1"]}
        return os.environ | {"TF_CONFIG": json.dumps({"cluster": pools, "task": {"type": kind, "index": 0}})}

    assert "nothing to do" in job.train(env=task("ps")).stderr
    assert not (job.folder / "run").exists()
    with job.start("train", env=task("evaluator")) as evaluator:
        await_line(evaluator, "Waiting")
        job.train(*FLAGS)
        [result] = finish_all([evaluator])
    assert result.json["step"] == 3
    assert result.json["metrics"]
