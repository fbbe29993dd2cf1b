"""Compares several one-thread workers with as many separate one-thread runs at once.

Each worker gets as many photos a step as each separate run, so the workers' batch is that many times larger.
The goal is 90%. Run it on an idle machine, after `./run build --all`. The two sides take turns.
"""

import argparse
import os
from functools import partial

from running import on_config
from scaling import compared
from trainers import aligned, require_known

# The batch of each, as in the configs, and the steps. The speed is from their median.
JOBS = {"ssd_mobilenet_v2": (16, 13), "faster_rcnn_resnet50": (2, 6)}


def speed(model: str, workers: int, args: argparse.Namespace) -> float:
    batch, steps = JOBS[model]
    flags = (f"--num_workers={workers}", "--threads=1", f"--num_train_steps={args.steps or steps}")
    override = f"train_config {{ batch_size: {workers * (args.batch or batch)} }}"
    return float(
        on_config("train", model, *flags, "--eval_every_n=0", override=override).json["images_per_second"]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", metavar="NAME", help=f"{', '.join(JOBS)} (default: both)")
    parser.add_argument("--workers", type=int, default=2, help="default 2")
    parser.add_argument("--batch", type=int, help="photos a step for each (default: the config's batch)")
    parser.add_argument("--steps", type=int, help="default 13 and 6")
    args = parser.parse_args()
    require_known(parser, args.models, JOBS)
    if not 2 <= args.workers <= len(os.sched_getaffinity(0)):
        parser.error("--workers must be from 2 to the number of cores that can be used")
    rows = [("model", "workers, images/s", "separate runs", "share")]
    for model in args.models or JOBS:
        apart = [partial(speed, model, 1, args)] * args.workers
        rows.append(compared(model, partial(speed, model, args.workers, args), apart))
    print(aligned(rows, 1))


if __name__ == "__main__":
    main()
