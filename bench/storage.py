"""Compares training from and into a bucket, on a loopback server with latency, with training on local files.

Run it on an idle machine, after `./run build`. It needs ../shared. The server shares the machine's cores.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from running import BOXWRIGHT, ROOT, SHARED, Run, run

SHARDS = 16
SMALL_CACHE_MIB = 8


@contextmanager
def served(folder: Path, latency: float) -> Iterator[str]:
    """The endpoint of a server whose buckets are the folder's subfolders."""
    command = [sys.executable, str(ROOT / "tests/cli/fake_storage.py"), str(folder), f"--latency={latency}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        endpoint = server.stdout.readline().strip()
        if not endpoint:
            sys.exit("the server did not start")
        yield endpoint


def write_job(folder: Path, model: str) -> float:
    """Gives the size of the records in MiB."""
    folder.mkdir()
    data = SHARED / "bench/data"
    for shard in range(SHARDS):
        shutil.copyfile(data / "train.record", folder / f"train.record-{shard:05}-of-{SHARDS:05}")
    for name in ("label_map.pbtxt", "test.record"):
        shutil.copyfile(data / name, folder / name)
    config = (SHARED / f"bench/configs/{model}.config").read_text()
    (folder / "pipeline.config").write_text(config.replace('train.record"', 'train.record-*"'))
    return SHARDS * (data / "train.record").stat().st_size / 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="ssd_mobilenet_v2")
    parser.add_argument("--batch", type=int, default=16)
    parser.add_argument("--steps", type=int, default=30)
    parser.add_argument("--latency", type=float, default=0.03, help="seconds")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        mib = write_job(folder / "bucket", args.model)

        def train(root: str, model_dir: str, steps: int, environment: dict[str, str]) -> Run:
            flags = [f"--num_train_steps={steps}", "--eval_every_n=0", "--json"]
            flags += [f"--config_override=train_config {{ batch_size: {args.batch} }}"]
            words = ["train", f"{root}/pipeline.config", f"--model_dir={root}/{model_dir}", *flags]
            return run([BOXWRIGHT, *words], cwd=folder, environment=environment)

        with served(folder, args.latency) as endpoint:
            cloud = {"CLOUD_STORAGE_EMULATOR_ENDPOINT": endpoint}
            small = cloud | {"BOXWRIGHT_CACHE_MIB": str(SMALL_CACHE_MIB)}
            places = [
                ("local", str(folder / "bucket"), cloud),
                ("bucket", "gs://bucket", cloud),
                (f"bucket, cache of {SMALL_CACHE_MIB} MiB", "gs://bucket", small),
            ]
            print(f"{args.model}, batch {args.batch}, {args.steps} steps, {mib:.0f} MiB of records\n")
            print(
                "| Files | Images/s, median | With every wait and the last save | Of local | "
                "First step, s | On resuming, s | Peak, MiB | Forecast, MiB |\n|---|" + "--:|" * 7
            )
            speeds: list[float] = []
            for number, (place, root, environment) in enumerate(places):
                first = train(root, f"run-{number}", args.steps, environment)
                resumed = train(root, f"run-{number}", args.steps + 1, environment).json
                start = first.json["seconds_to_first_step"]
                speeds.append(args.batch * (args.steps - 1) / (first.seconds - start))
                print(
                    f"| {place} | {first.json['images_per_second']:.2f} | {speeds[-1]:.2f} | "
                    f"{speeds[-1] / speeds[0]:.0%} | {start:.1f} | {resumed['seconds_to_first_step']:.1f} | "
                    f"{first.peak_mib:.0f} | {first.json['forecast_memory_mib']} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
