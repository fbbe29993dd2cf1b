"""Times `eval` and `detect` beside the peers, on the configs in ../shared/bench and BCCD's test photos.

Run it on an idle machine, after `./run build`. The table goes to standard error and the JSON to
standard output.
"""

import argparse
import dataclasses
import json
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from compare import machine
from running import BOXWRIGHT, ROOT, SHARED, Run, run
from trainers import MODELS, PEERS, US, aligned, peer_python, require_known

DATA = SHARED / "bench/data"
BCCD = SHARED / "datasets/bccd"
COMMANDS = ("eval", "detect")


@dataclasses.dataclass(frozen=True)
class Workload:
    sample_1_of_n: int  # Of the 72 photos.
    batches: tuple[int, ...]  # The peers try each.
    # Ours is timed from outside. A run of several rounds, less a run of one, leaves out its start-up.
    rounds: int
    repeats: int = 1  # Of both runs, whose medians count.


SSD = Workload(1, (4, 8), rounds=6, repeats=3)
WORKLOADS = dict(
    zip(MODELS, (SSD, SSD, Workload(24, (1,), rounds=3), Workload(36, (1,), rounds=3)), strict=True)
)


@dataclasses.dataclass(frozen=True)
class Timing:
    command: str
    images_per_second: float
    seconds: float  # From the program's start to the end of one round.
    setting: str


class Bench:
    def __init__(self, model: str, workload: Workload, folder: Path) -> None:
        self.model, self.workload, self.folder = model, workload, folder
        names = (BCCD / "ImageSets/Main/test.txt").read_text().split()[:: workload.sample_1_of_n]
        self.photos = [BCCD / f"JPEGImages/{name}.jpg" for name in names]
        self.batches = [f"--batch={batch}" for batch in workload.batches]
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

    def ours(self) -> Iterator[Timing]:
        rounds = self.workload.rounds
        for command, seconds_of in zip(COMMANDS, (self.evaluate, self.detect), strict=True):
            # The longer run comes first, so that a cold start counts against us.
            pairs = [(seconds_of(rounds), seconds_of(1)) for _ in range(self.workload.repeats)]
            whole, once = map(statistics.median, zip(*pairs, strict=True))
            yield Timing(command, (rounds - 1) * len(self.photos) / (whole - once), once, "")

    def peer(self, name: str, words: list[str], environment: dict[str, str]) -> list[Timing]:
        script = ROOT / f"bench/peers/infer_{name}.py"
        environment = environment | {"PYTHONPATH": str(SHARED / "bench")}
        measured = run(
            [peer_python(name), "-B", script, *words, *self.photos, *self.batches], DATA, environment
        )
        return [Timing(**timing) for timing in measured.json]

    def original(self) -> Iterator[Timing]:
        words = [f"--config={self.config}", f"--model_dir={self.folder}"]
        yield from self.peer("original", words, {"TF_ENABLE_ONEDNN_OPTS": "1"})

    def pytorch(self, compiles: bool) -> Iterator[Timing]:
        words = ["--compile", self.model] if compiles else [self.model]
        keep_freed_memory = {"MALLOC_TRIM_THRESHOLD_": "40000000000", "MALLOC_MMAP_MAX_": "0"}
        for timing in self.peer("pytorch", words, keep_freed_memory):
            yield timing
            # It has no losses or scores of its own to add.
            yield dataclasses.replace(timing, command="eval")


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
    rows = [("model", "command", "program", "best setting", "images/s", "our ratio", "start to finish, s")]
    for model, summary in models.items():
        for command in COMMANDS:
            for name, timing in summary[command]["timings"].items():
                ratio = summary[command]["speed_over_peer"].get(name)
                figures = (
                    f"{timing['images_per_second']:.3g}",
                    "" if ratio is None else f"{ratio:.2f}x",
                    f"{timing['seconds']:.1f}",
                )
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
            timings = {}
            for name, lazy_timings in programs.items():
                if name not in args.skip:
                    print(f"Timing {name} on {model}", file=sys.stderr)
                    timings[name] = list(lazy_timings)
        models[model] = {"photos": len(bench.photos)} | {one: summarise(timings, one) for one in COMMANDS}
    print(table(models), file=sys.stderr)
    print(json.dumps({"machine": machine(), "models": models}, indent=2))


if __name__ == "__main__":
    main()
