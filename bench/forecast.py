"""Compares `plan` with `train` on random mixes of model, image size, batch and threads.

For the times, `plan` takes turns with `train`, again and again, and its median counts. So both see a machine
of half the speed. Run it on an idle one, after `./run build`. It needs ../shared.
"""

import argparse
import os
import random
import statistics
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from running import BOXWRIGHT, SHARED, ZOO_MODELS, Run, config_of, on_config, run
from turns import in_turns

# The sides and the batches to draw from. They keep a step to a few seconds.
RANGES = {
    "ssd_mobilenet_v2": (range(128, 513), range(2, 33)),
    "ssd_mobilenet_v2_fpnlite": (range(128, 641, 32), range(2, 17)),
    "faster_rcnn_resnet50": (range(200, 641), range(1, 3)),
    "faster_rcnn_inception_resnet_v2": (range(200, 401), range(1, 2)),
    "efficientdet_d0": (range(256, 641, 128), range(1, 9)),
    "centernet_resnet50": (range(128, 513, 32), range(1, 5)),
}
SECONDS_OF_TRAINING = 5
# The mixes that end with an evaluation, and on one in how many of the 72 test photos.
SCORED_MIXES = {0: 1, 1: 1, 2: 18, 3: 1, 4: 1, 9: 72}


def draw_mix(model: str, draws: random.Random) -> tuple[str, int, str]:
    sides, batches = RANGES[model]
    height, width, batch = draws.choice(sides), draws.choice(sides), draws.choice(batches)
    resizer = f"image_resizer {{ fixed_shape_resizer {{ height: {height} width: {width} }} }}"
    kind = {"faster": "faster_rcnn", "centernet": "center_net"}.get(model.split("_")[0], "ssd")
    return (
        f"{height} x {width}",
        batch,
        f"model {{ {kind} {{ {resizer} }} }} train_config {{ batch_size: {batch} }}",
    )


def train(model: str, flags: list[str], override: str) -> tuple[Run, float | None]:
    """Also gives the seconds of its evaluation, which lies between the last writes to the two event files."""
    with tempfile.TemporaryDirectory() as folder:
        words = [f"--model_dir={folder}", f"--config_override={override}", *flags, "--json"]
        trained = run([BOXWRIGHT, "train", config_of(model), *words], SHARED / "bench/data")
        written = {path.parent.name: path.stat().st_mtime for path in Path(folder).glob("*/events.*")}
    return trained, written["eval"] - written["train"] if "eval" in written else None


def against(plans: Sequence[Run], name: str, real: float) -> str:
    forecast = statistics.median(plan.json[name] for plan in plans)
    return f"{forecast:.3g} s against {real:.3g} ({forecast / real - 1:+.0%})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mixes", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--zoo", action="store_true", help=f"draw mixes of {' and '.join(ZOO_MODELS)}")
    args = parser.parse_args()
    draws = random.Random(args.seed)
    ssd, pyramid, resnet, inception, *zoo = RANGES
    models = zoo if args.zoo else [ssd, pyramid, resnet, ssd, pyramid, ssd, pyramid, resnet, ssd, inception]
    for mix in range(args.mixes):
        model = models[mix % len(models)]
        shape, batch, override = draw_mix(model, draws)
        threads = draws.randint(1, len(os.sched_getaffinity(0)))
        scoring = (
            f"--sample_1_of_n_eval_examples={SCORED_MIXES[mix]}"
            if mix in SCORED_MIXES
            else "--eval_every_n=0"
        )
        flags = [f"--threads={threads}", scoring]
        plan = partial(on_config, "plan", model, *flags, override=override)
        planned = plan()
        memory = planned.json["peak_memory_mib"]
        steps = max(4, round(SECONDS_OF_TRAINING / planned.json["seconds_per_step"]))
        jobs: list[partial[Any]] = [
            plan,
            partial(train, model, [*flags, f"--num_train_steps={steps}"], override),
        ]
        plans, [(trained, scored), *_] = in_turns(jobs)
        evaluation = f"evaluation {against(plans, 'seconds_per_evaluation', scored)}; " if scored else ""
        real_step = batch / trained.json["images_per_second"]
        print(
            f"{model}, {shape}, batch {batch}, {threads} threads: plan took {planned.seconds:.1f} s; "
            f"step {against(plans, 'seconds_per_step', real_step)}; {evaluation}"
            f"{memory} MiB against {trained.peak_mib:.0f} ({memory - trained.peak_mib:+.0f})",
            flush=True,
        )


if __name__ == "__main__":
    main()
