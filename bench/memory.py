"""Measures training under --memory, on very large photos, on a million records, and over many steps.

Run it on an idle machine, after `./run build`. It needs ../shared, and 22 GiB for the part "mobilenet".
"""

import argparse
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from records import link_shards, made_apart, write_config
from running import BOXWRIGHT, ROOT, SHARED, on_config, run
from turns import in_turns

TINY = """model { ssd {
  image_resizer { fixed_shape_resizer { height: 64 width: 64 } } feature_extractor { depth_multiplier: 0.25 }
} } train_config { batch_size: 2 optimizer { momentum_optimizer { learning_rate {
  constant_learning_rate { learning_rate: 0.001 } } } } }"""
# The original is stopped here, before the system has to.
MOST_MIB = 12 << 10


def watch(command: Sequence[str | Path], pause: float) -> Iterator[int]:
    """Its resident MiB, again and again."""
    environment = os.environ | {"NO_GCE_CHECK": "true"}
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as child:
        try:
            while child.poll() is None:
                if found := re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{child.pid}/status").read_text()):
                    yield int(found[1]) // 1024
                time.sleep(pause)
        finally:
            child.kill()
    if child.returncode != 0:
        raise subprocess.CalledProcessError(child.returncode, command)


def training(config: Path, steps: int, override: str = "") -> list[str | Path]:
    model_dir = tempfile.mkdtemp(dir=config.parent)
    return [
        BOXWRIGHT,
        "train",
        config,
        "--model_dir",
        model_dir,
        f"--num_train_steps={steps}",
        "--config_override",
        override,
        "--json",
    ]


def compare_budget(model: str, batch: int, memory: str, count: int, settings: str = "") -> None:
    flags = (f"--num_train_steps={count}", "--eval_every_n=0")
    override = f"train_config {{ batch_size: {batch} }} {settings}"
    job = partial(on_config, "train", model, *flags, override=override)
    (free, *_), (held, *_) = in_turns([job, partial(job, "--memory", memory)])
    share = held.json["images_per_second"] / free.json["images_per_second"]
    print(
        f"{model}, batch {batch}, --memory {memory}: {held.peak_mib:.0f} MiB, "
        f"{held.json['micro_batch']} at once, at {share:.0%} of the speed in {free.peak_mib:.0f} MiB",
        flush=True,
    )


def mobilenet(_: Path) -> None:
    compare_budget("ssd_mobilenet_v2", 512, "1G", 2)
    compare_budget("ssd_mobilenet_v2", 16, "600M", 15)


def inception(_: Path) -> None:
    size = "model { faster_rcnn { image_resizer { fixed_shape_resizer { height: 800 width: 1333 } } } }"
    compare_budget("faster_rcnn_inception_resnet_v2", 2, "3G", 2, size)


def photos(folder: Path) -> None:
    config = write_config(folder, made_apart(folder, (4000, 3000), 32), "shuffle_buffer_size: 10000")
    large = run(training(config, 8))
    usual = on_config("train", "ssd_mobilenet_v2", "--num_train_steps=8", "--eval_every_n=0")
    tiny = run(training(config, 50, TINY))
    print(
        f"12 megapixels: {large.peak_mib:.0f} MiB at {large.json['images_per_second']:.3g} images/s; on BCCD "
        f"{usual.peak_mib:.0f} MiB at {usual.json['images_per_second']:.3g}; "
        f"with a tiny model {tiny.peak_mib:.0f} MiB",
        flush=True,
    )
    python = run([ROOT / "bench/peers/install", "original"]).output.strip()
    start, peak = time.perf_counter(), 0
    for resident in watch(
        [python, "-B", SHARED / "bench/tf_train.py", f"--config={config}", "--steps=1"], 0.1
    ):
        peak = max(peak, resident)
        if peak > MOST_MIB:
            break
    ending = "was stopped at" if peak > MOST_MIB else "took"
    print(f"  the original {ending} {peak} MiB, after {time.perf_counter() - start:.0f} s", flush=True)


def records(folder: Path) -> None:
    record = made_apart(folder, (16, 16), 100)
    record.write_bytes(record.read_bytes() * 10)
    peaks = []
    for pattern in (record, link_shards(record, 1000)):
        # The second start has the checks behind it.
        first = training(write_config(folder, pattern), 1, TINY)
        peaks.append(
            [run(command).json["peak_rss_mib"] for command in (first, [*first, "--num_train_steps=50"])]
        )
    (few_first, few), (many_first, many) = peaks
    print(
        f"A thousand records: {few_first} MiB when checked and {few} after; "
        f"a million: {many_first} and {many}",
        flush=True,
    )


def steps(folder: Path) -> None:
    config = write_config(folder, SHARED / "bench/data/train.record")
    samples = list(watch(training(config, 10_000, TINY), 0.5))
    print(
        "MiB at each tenth of 10,000 steps:", *(samples[len(samples) * tenth // 10] for tenth in range(1, 10))
    )


PARTS: dict[str, Callable[[Path], None]] = {
    part.__name__: part for part in (mobilenet, inception, photos, records, steps)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    for part in parser.parse_args().parts:
        with tempfile.TemporaryDirectory() as folder:
            PARTS[part](Path(folder))


if __name__ == "__main__":
    main()
