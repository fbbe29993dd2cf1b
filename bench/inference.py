"""Times `eval` and `detect` beside the peers, on the configs in ../shared/bench and BCCD's test photos.

All programs and settings take turns. Run it on an idle machine, after `./run build`. The table goes to
standard error and the JSON to standard output.
"""

import argparse
import dataclasses
import itertools
import json
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from compare import machine
from running import BOXWRIGHT, ROOT, SHARED, Run, run
from trainers import MODELS, PEERS, US, aligned, peer_python, require_known
from turns import in_turns, speed_alone

DATA = SHARED / "bench/data"
BCCD = SHARED / "datasets/bccd"
COMMANDS = ("eval", "detect")


@dataclasses.dataclass(frozen=True)
class Workload:
    sample_1_of_n: int  # Of the 72 photos.
    batches: tuple[int, ...]  # The peers try each.
    # Ours is timed from outside. A run of several rounds, less a run of one, leaves out its start-up.
    rounds: int
    side_by_side: bool = False  # Whether PyTorch also tries a batch on each core.


SSD = Workload(1, (4, 8), rounds=5, side_by_side=True)
WORKLOADS = dict(
    zip(MODELS, (SSD, SSD, Workload(24, (1,), rounds=3), Workload(36, (1,), rounds=2)), strict=True)
)


@dataclasses.dataclass(frozen=True)
class Timing:
    command: str
    images_per_second: float
    setting: str


Timer = Callable[[], list[Timing]]


class Bench:
    def __init__(self, model: str, workload: Workload, folder: Path) -> None:
        self.model, self.workload, self.folder = model, workload, folder
        names = (BCCD / "ImageSets/Main/test.txt").read_text().split()[:: workload.sample_1_of_n]
        self.photos = [BCCD / f"JPEGImages/{name}.jpg" for name in names]
        self.config = folder / "bench.config"
        text = (SHARED / f"bench/configs/{model}.config").read_text()
        reader = "eval_input_reader {"
        self.config.write_text(
            text.replace(reader, f"{reader} sample_1_of_n_examples: {workload.sample_1_of_n}")
        )

    def boxwright(self, command: str, config: Path, *flags: str | Path) -> Run:
        paths = (f"--pipeline_config_path={config}", f"--model_dir={self.folder}")
        return run([BOXWRIGHT, command, *paths, *flags, "--json"], DATA)

    def train(self) -> None:
        """One step. An SSD keeps that step's statistics, or all its scores would come out the same."""
        override = "train_config { batch_size: 1 }"
        if self.model.startswith("ssd"):
            settle = "conv_hyperparams { batch_norm { decay: 0 } }"
            head = f"{'weight_shared_' if 'fpn' in self.model else ''}convolutional_box_predictor"
            parts = f"feature_extractor {{ {settle} }} box_predictor {{ {head} {{ {settle} }} }}"
            override = f"model {{ ssd {{ {parts} }} }}"
        self.boxwright(
            "train", self.config, "--num_train_steps=1", "--eval_every_n=0", f"--config_override={override}"
        )

    def evaluate(self, rounds: int) -> float:
        """Without pictures, which the original cannot draw with today's Pillow."""
        records = self.folder / f"test-{rounds}.record"
        records.write_bytes((DATA / "test.record").read_bytes() * rounds)
        config = records.with_suffix(".config")
        config.write_text(self.config.read_text().replace("test.record", str(records)))
        measured = self.boxwright("eval", config, "--config_override=eval_config { num_visualizations: 0 }")
        assert measured.json["photos"] == rounds * len(self.photos)
        return measured.seconds

    def detect(self, rounds: int) -> float:
        measured = self.boxwright("detect", self.config, *self.photos * rounds)
        assert len(measured.json["images"]) == rounds * len(self.photos)
        return measured.seconds

    def time_ours(self, command: str, seconds_of: Callable[[int], float]) -> list[Timing]:
        rounds = self.workload.rounds
        # The longer run comes first, so that a cold start counts against us.
        whole, once = seconds_of(rounds), seconds_of(1)
        return [Timing(command, (rounds - 1) * len(self.photos) / (whole - once), "")]

    def ours(self) -> Iterator[Timer]:
        for each in zip(COMMANDS, (self.evaluate, self.detect), strict=True):
            yield partial(self.time_ours, *each)

    def peer(self, name: str, words: list[str | Path]) -> Timer:
        command: list[str | Path] = [peer_python(name), "-B", ROOT / f"bench/peers/infer_{name}.py", *words]
        return lambda: [Timing(**timing) for timing in run(command, DATA, PEERS[name]).json]

    def original(self) -> Iterator[Timer]:
        batches = [f"--batch={batch}" for batch in self.workload.batches]
        words = [f"--config={self.config}", f"--model_dir={self.folder}", *batches]
        yield self.peer("original", [*words, *self.photos])

    def pytorch(self, compiles: bool) -> Iterator[Timer]:
        methods = ("fused", "compiled") if compiles else ("fused",)
        stream_counts = {1, len(os.sched_getaffinity(0))} if self.workload.side_by_side else {1}
        photos = self.photos * self.workload.rounds
        for method, batch, streams in itertools.product(methods, self.workload.batches, stream_counts):
            words = [f"--method={method}", f"--batch={batch}", f"--streams={streams}", self.model]
            yield self.peer("pytorch", [*words, *photos])


def time_in_turns(timers: list[tuple[str, Timer]]) -> dict[str, list[Timing]]:
    """Each setting's mean speed, as if it had the machine to itself."""
    timings: dict[str, list[Timing]] = {}
    for (name, _), repeats in zip(timers, in_turns([timer for _, timer in timers]), strict=True):
        speeds: dict[tuple[str, str], list[float]] = {}
        for timing in itertools.chain(*repeats):
            speeds.setdefault((timing.command, timing.setting), []).append(timing.images_per_second)
        timings.setdefault(name, []).extend(
            Timing(command, speed_alone(seen, len(timers)), setting)
            for (command, setting), seen in speeds.items()
        )
    return timings


def summarise(timings: dict[str, list[Timing]], command: str) -> dict[str, Any]:
    best = {
        name: max((one for one in tried if one.command == command), key=lambda one: one.images_per_second)
        for name, tried in timings.items()
    }
    ratios = {
        name: best[US].images_per_second / timing.images_per_second
        for name, timing in best.items()
        if name != US and US in best
    }
    return {
        "timings": {name: dataclasses.asdict(timing) for name, timing in best.items()},
        "speed_over_peer": ratios,
        "speed_over_faster_peer": min(ratios.values(), default=None),
    }


def table(models: dict[str, dict[str, Any]]) -> str:
    rows = [("model", "command", "program", "best setting", "images/s", "our ratio")]
    for model, summary in models.items():
        for command in COMMANDS:
            for name, timing in summary[command]["timings"].items():
                ratio = summary[command]["speed_over_peer"].get(name)
                figures = (f"{timing['images_per_second']:.3g}", "" if ratio is None else f"{ratio:.2f}x")
                rows.append((model, command, name, timing["setting"], *figures))
    return aligned(rows, 4)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", metavar="NAME", help=f"{', '.join(MODELS)} (default: all)")
    parser.add_argument(
        "--skip", action="append", default=[], choices=(US, *PEERS), help="leave a program out"
    )
    parser.add_argument("--compile", action="store_true", help="also try torch.compile, which takes minutes")
    args = parser.parse_args()
    require_known(parser, args.models, MODELS)
    models = {}
    for model in args.models or MODELS:
        with tempfile.TemporaryDirectory() as folder:
            bench = Bench(model, WORKLOADS[model], Path(folder))
            bench.train()
            programs = {
                US: bench.ours(),
                "original": bench.original(),
                "pytorch": bench.pytorch(args.compile),
            }
            print(f"Timing {model}", file=sys.stderr)
            timings = time_in_turns(
                [(name, timer) for name in programs if name not in args.skip for timer in programs[name]]
            )
        models[model] = {"photos": len(bench.photos)} | {one: summarise(timings, one) for one in COMMANDS}
    print(table(models), file=sys.stderr)
    print(json.dumps({"machine": machine(), "models": models}, indent=2))


if __name__ == "__main__":
    main()
