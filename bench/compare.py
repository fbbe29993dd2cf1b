"""Times Boxwright and its peers, one after the other, on the configs in ../shared/bench.

Start it with `./run bench`, on an idle machine. The table goes to standard error and the JSON to
standard output.
"""

import argparse
import dataclasses
import json
import os
import platform
import sys
from pathlib import Path
from typing import Any

from running import ZOO_MODELS, config_of
from trainers import (
    MODELS,
    US,
    Job,
    Timing,
    add_trainer_flags,
    aligned,
    ratios,
    require_known,
    time_all,
)


def summarise(timings: dict[str, Timing]) -> dict[str, Any]:
    peers = {name: timing.images_per_second for name, timing in timings.items() if name != US}
    return {
        "timings": {name: dataclasses.asdict(timing) for name, timing in timings.items()},
        "speed_over_peer": ratios(timings),
        "faster_peer": max(peers, key=peers.__getitem__, default=None),
        "speed_over_faster_peer": min(ratios(timings).values(), default=None),
    }


def table(models: dict[str, dict[str, Any]]) -> str:
    rows = [("model", "trainer", "images/s", "our ratio", "first step, s", "peak MiB", "batch at once")]
    for model, summary in models.items():
        for name, timing in summary["timings"].items():
            ratio = summary["speed_over_peer"].get(name)
            rows.append(
                (
                    model,
                    f"{name} (faster peer)" if name == summary["faster_peer"] else name,
                    f"{timing['images_per_second']:.3g}",
                    "" if ratio is None else f"{ratio:.2f}x",
                    f"{timing['seconds_to_first_step']:.1f}",
                    str(timing["peak_rss_mib"]),
                    str(timing["micro_batch"]),
                )
            )
    return aligned(rows, 2)


def machine() -> dict[str, Any]:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return {"processor": next(names, platform.machine()), "cores": len(os.sched_getaffinity(0))}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    known = (*MODELS, *ZOO_MODELS)
    parser.add_argument("models", nargs="*", metavar="NAME", help=f"{', '.join(known)} (default: the first)")
    parser.add_argument(
        "--steps", type=int, default=10, help="timed steps, after two to warm up (default 10)"
    )
    add_trainer_flags(parser)
    parser.add_argument("--compile", action="store_true", help="also try torch.compile, which takes minutes")
    args = parser.parse_args()
    require_known(parser, args.models, known)
    if args.steps < 1:
        parser.error("--steps must be at least 1")
    if args.compile and "pytorch" in args.skip:
        parser.error("--compile has no effect with --skip pytorch")
    return args


def main() -> None:
    args = parse_arguments()
    models = {}
    for model in args.models or MODELS[:1]:
        job = Job(model, config_of(model), args.steps, precision=args.precision, compile=args.compile)
        models[model] = summarise(time_all(model, job, args.skip, args.turns))
    print(table(models), file=sys.stderr)
    print(
        json.dumps(
            {"machine": machine(), "steps": args.steps, "precision": args.precision, "models": models},
            indent=2,
        )
    )


if __name__ == "__main__":
    main()
