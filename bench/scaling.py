"""Compares one run on several threads with as many one-thread runs at once, each pinned to a core.

The separate runs share the caches and the memory as threads do, but never wait for one another. Run it on an
idle machine, after `./run build`. All the models take under 3 minutes on two cores.
"""

import argparse
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from running import on_config
from trainers import MODELS, aligned, require_known

# The speed is from their median, which passes over the first.
STEPS = dict(zip(MODELS, (9, 7, 4, 3), strict=True))


def speed(model: str, cores: Sequence[int], precision: str) -> float:
    # This binds the calling thread alone, and the run inherits it.
    os.sched_setaffinity(0, cores)
    flags = (f"--threads={len(cores)}", f"--num_train_steps={STEPS[model]}", f"--precision={precision}")
    return float(on_config("train", model, *flags, "--eval_every_n=0").json["images_per_second"])


def speeds(model: str, runs: Sequence[Sequence[int]], precision: str) -> list[float]:
    with ThreadPoolExecutor(len(runs)) as pool:
        return list(pool.map(lambda cores: speed(model, cores, precision), runs))


def compared(model: str, together: float, apart: Sequence[float]) -> tuple[str, str, str, str]:
    return model, f"{together:.3g}", " + ".join(f"{one:.3g}" for one in apart), f"{together / sum(apart):.1%}"


def main() -> None:
    usable = sorted(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", metavar="NAME", help=f"{', '.join(MODELS)} (default: all)")
    parser.add_argument("--threads", type=int, default=2, help="default 2")
    parser.add_argument("--precision", choices=("f32", "bf16"), default="f32")
    args = parser.parse_args()
    require_known(parser, args.models, MODELS)
    if not 1 <= args.threads <= len(usable):
        parser.error(f"--threads must be from 1 to {len(usable)}, the cores that can be used")
    cores = usable[: args.threads]
    rows = [("model", "one run, images/s", "separate runs", "share")]
    for model in args.models or MODELS:
        [together] = speeds(model, [cores], args.precision)
        apart = speeds(model, [[core] for core in cores], args.precision)
        rows.append(compared(model, together, apart))
    print(aligned(rows, 1))


if __name__ == "__main__":
    main()
