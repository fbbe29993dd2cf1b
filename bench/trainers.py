"""Boxwright and its peers, each at its best settings, and how they are timed."""

import argparse
import dataclasses
import subprocess
import sys
import tempfile
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from pathlib import Path

from running import BOXWRIGHT, ROOT, SHARED, ZOO_MODELS, run
from turns import in_turns, speed_alone

BENCH = SHARED / "bench"
MODELS = (
    "ssd_mobilenet_v2",
    "ssd_mobilenet_v2_fpnlite",
    "faster_rcnn_resnet50",
    "faster_rcnn_inception_resnet_v2",
)
US = "boxwright"
# The environment that each is fastest in. PyTorch's keeps freed memory.
PEERS = {
    "original": {"TF_ENABLE_ONEDNN_OPTS": "1", "PYTHONPATH": str(BENCH)},
    "pytorch": {"MALLOC_TRIM_THRESHOLD_": "40000000000", "MALLOC_MMAP_MAX_": "0", "PYTHONPATH": str(BENCH)},
}
# As many as the PyTorch script takes.
WARMUP_STEPS = 2


@dataclasses.dataclass(frozen=True)
class Job:
    model: str
    config: Path
    steps: int  # Those that are timed.
    torch_flags: Sequence[str] = ()  # What makes PyTorch's model that of the config.
    precision: str = "f32"
    compile: bool = False


@dataclasses.dataclass(frozen=True)
class Trainer:
    name: str
    command: Sequence[str | Path]
    environment: dict[str, str] = dataclasses.field(default_factory=dict)


@dataclasses.dataclass(frozen=True)
class Timing:
    images_per_second: float
    seconds_to_first_step: float
    peak_rss_mib: int
    micro_batch: int


def peer_python(peer: str) -> str:
    return subprocess.check_output([ROOT / "bench/peers/install", peer], text=True).strip()


def original(job: Job) -> Iterator[Trainer]:
    python: list[str | Path] = [peer_python("original"), "-B"]
    flags = [f"--config={job.config}", f"--steps={job.steps}", f"--warmup={WARMUP_STEPS}"]
    environment = PEERS["original"]
    yield Trainer("original", [*python, BENCH / "tf_train.py", *flags], environment)
    if job.precision == "bf16":
        yield Trainer("original-bf16", [*python, ROOT / "bench/peers/tf_bfloat16.py", *flags], environment)


def pytorch(job: Job) -> Iterator[Trainer]:
    script = ROOT / "bench/peers/torch_variants.py"
    command: list[str | Path] = [
        peer_python("pytorch"),
        "-B",
        script,
        job.model,
        f"--steps={job.steps}",
        *job.torch_flags,
    ]
    environment = PEERS["pytorch"]
    types = {"": [], "-bf16": ["--bf16"]} if job.precision == "bf16" else {"": []}
    for suffix, flags in types.items():
        yield Trainer(f"pytorch{suffix}", [*command, *flags], environment)
        if job.compile:
            yield Trainer(f"pytorch{suffix}-compiled", [*command, *flags, "--compile"], environment)


def trainers(job: Job, skip: Collection[str]) -> Iterator[Trainer]:
    """In bf16 the peers run in f32 as well, which may be their faster way."""
    if US not in skip:
        flags = [
            f"--num_train_steps={WARMUP_STEPS + job.steps}",
            "--eval_every_n=0",
            f"--precision={job.precision}",
        ]
        yield Trainer(US, [BOXWRIGHT, "train", job.config, *flags, "--json"])
    if "original" not in skip:
        yield from original(job)
    # The PyTorch script has only the models of ../shared/bench.
    if "pytorch" not in skip and job.model not in ZOO_MODELS:
        yield from pytorch(job)


def measure(trainer: Trainer) -> Timing:
    with tempfile.TemporaryDirectory() as model_dir:
        flags = [f"--model_dir={model_dir}"] if trainer.name == US else []
        measured = run([*trainer.command, *flags], BENCH / "data", trainer.environment)
    result = measured.json
    return Timing(
        result["images_per_second"],
        result["seconds_to_first_step"],
        int(measured.peak_mib),
        result["micro_batch" if trainer.name == US else "batch_size"],
    )


def measure_in_turns(all_trainers: Sequence[Trainer]) -> Iterator[Timing]:
    """As if each had the machine to itself."""
    count = len(all_trainers)
    for runs in in_turns([partial(measure, trainer) for trainer in all_trainers]):
        yield dataclasses.replace(
            runs[0],
            images_per_second=speed_alone((one.images_per_second for one in runs), count),
            seconds_to_first_step=runs[0].seconds_to_first_step / count,
        )


def time_all(title: str, job: Job, skip: Collection[str], turns: bool) -> dict[str, Timing]:
    # The list is made first, so that no installation falls between two timings.
    chosen = list(trainers(job, skip))
    print(f"Timing {title}", file=sys.stderr)
    timings = {}
    for trainer, timing in zip(
        chosen, measure_in_turns(chosen) if turns else map(measure, chosen), strict=True
    ):
        print(f"  {trainer.name}: {timing.images_per_second:.3g} images/s", file=sys.stderr)
        timings[trainer.name] = timing
    return timings


def ratios(timings: dict[str, Timing]) -> dict[str, float]:
    """Our speed over each peer's."""
    if US not in timings:
        return {}
    ours = timings[US].images_per_second
    return {name: ours / timing.images_per_second for name, timing in timings.items() if name != US}


def add_trainer_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--skip", action="append", default=[], choices=(US, *PEERS), help="leave a trainer out"
    )
    parser.add_argument(
        "--turns",
        action="store_true",
        help="let the trainers take short turns, for a machine whose speed changes; it must hold them all",
    )
    parser.add_argument(
        "--precision",
        choices=("f32", "bf16"),
        default="f32",
        help="bf16 is for a CPU with AMX or AVX512-BF16; the peers then run in both (default f32)",
    )


def require_known(parser: argparse.ArgumentParser, names: Sequence[str], known: Collection[str]) -> None:
    if unknown := set(names) - set(known):
        parser.error(f"unknown name {', '.join(sorted(unknown))}; choose from {', '.join(known)}")
    if not BENCH.is_dir():
        parser.error(f"the configs, the data and the peers' scripts must be in {BENCH}")


def aligned(rows: Sequence[Sequence[str]], text_columns: int) -> str:
    """A table whose first columns are text, and the others figures."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if column < text_columns else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        for row in rows
    )
