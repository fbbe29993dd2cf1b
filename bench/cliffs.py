"""Varies one thing at a time from the configs in ../shared/bench, and times Boxwright beside its peers.

Run it on an idle machine, after `./run build`. All the cases take about 8 minutes on two cores, and PyTorch
needs 16 GB for batch-64. The table has the worst ratio first.
"""

import argparse
import dataclasses
import math
import re
import tempfile
from pathlib import Path

from records import BCCD_SIZE, made_apart
from running import config_of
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

SSD, FPNLITE, RESNET, _ = MODELS
# A pyramid's levels must halve exactly, so its input is padded to a multiple of this.
PYRAMID_MULTIPLE = 32
PHOTOS = 16
# BCCD's mean, and its classes.
USUAL_BOXES = 14
USUAL_CLASSES = 3


@dataclasses.dataclass(frozen=True)
class Case:
    """What is not given stays as in the config."""

    model: str = SSD
    steps: int = 3
    batch: int | None = None
    side: int | None = None
    depth_multiplier: float | None = None
    classes: int | None = None
    photo_size: tuple[int, int] | None = None
    boxes: int | None = None

    @property
    def concerns_input(self) -> bool:
        return bool(self.photo_size or self.boxes)


CASES = {
    "usual": Case(),
    "batch-1": Case(steps=30, batch=1),
    "batch-4": Case(steps=10, batch=4),
    "batch-64": Case(steps=2, batch=64),
    "side-128": Case(steps=10, side=128),
    "side-333": Case(side=333),
    "side-1024": Case(side=1024, batch=2),
    "depth-0.35": Case(steps=5, depth_multiplier=0.35),
    "depth-1.4": Case(depth_multiplier=1.4),
    "classes-1": Case(classes=1),
    "classes-90": Case(classes=90),
    "12-megapixels": Case(photo_size=(4000, 3000)),
    "boxes-100": Case(boxes=100),
    "fpnlite-batch-2": Case(FPNLITE, steps=10, batch=2),
    "fpnlite-side-333": Case(FPNLITE, steps=2, side=333),
    "fpnlite-classes-90": Case(FPNLITE, steps=2, classes=90),
    "resnet-batch-1": Case(RESNET, steps=2, batch=1),
    "resnet-side-333": Case(RESNET, steps=2, side=333),
    "resnet-classes-90": Case(RESNET, steps=2, classes=90),
}


def write_config(case: Case, folder: Path) -> Path:
    """A whole file without evaluation, since the original takes no override."""
    fields: dict[str, object] = {
        "batch_size": case.batch,
        "height|width|min_dimension|max_dimension": case.side,
        "depth_multiplier": case.depth_multiplier,
        "num_classes": case.classes,
    }
    if case.model == FPNLITE and case.side:
        fields["depth_multiplier"] = f"{case.depth_multiplier or 1} pad_to_multiple: {PYRAMID_MULTIPLE}"
    if case.concerns_input or case.classes:
        size, boxes = case.photo_size or BCCD_SIZE, case.boxes or USUAL_BOXES
        fields["input_path"] = f'"{made_apart(folder, size, PHOTOS, boxes, case.classes or USUAL_CLASSES)}"'
        # The original would first fill its buffer with 2,048 records.
        fields["label_map_path"] = f'"{folder / "label_map.pbtxt"}" shuffle_buffer_size: {PHOTOS}'
    text = config_of(case.model).read_text().partition("eval_config")[0]
    for names, value in fields.items():
        if value is not None:
            text, count = re.subn(rf"\b({names}): \S+", rf"\1: {value}", text)
            if count == 0:
                raise ValueError(f"the config of {case.model} has no {names}")
    (folder / "pipeline.config").write_text(text)
    return folder / "pipeline.config"


def torch_flags(case: Case) -> list[str]:
    side = case.side
    if side and case.model == FPNLITE:
        side = math.ceil(side / PYRAMID_MULTIPLE) * PYRAMID_MULTIPLE
    flags = {
        "batch": case.batch,
        "side": side,
        "classes": case.classes,
        "depth_multiplier": case.depth_multiplier,
    }
    return [f"--{name}={value}" for name, value in flags.items() if value]


def time_case(name: str, args: argparse.Namespace) -> dict[str, Timing]:
    case = CASES[name]
    skip = set(args.skip)
    if not args.original and not case.concerns_input:
        skip.add("original")
    with tempfile.TemporaryDirectory() as folder:
        config = write_config(case, Path(folder))
        return time_all(
            name, Job(case.model, config, case.steps, torch_flags(case), args.precision), skip, args.turns
        )


def table(cases: dict[str, dict[str, Timing]]) -> str:
    """PyTorch has no input pipeline, so it loses nothing to large photos or many boxes."""
    names = [US, *dict.fromkeys(name for timings in cases.values() for name in timings if name != US)]
    worst = {case: min(ratios(timings).values(), default=math.inf) for case, timings in cases.items()}
    rows = [["case", *names, "over the faster peer", "our peak MiB"]]
    for case in sorted(cases, key=worst.__getitem__):
        timings = cases[case]
        speeds = [f"{timings[name].images_per_second:.3g}" if name in timings else "" for name in names]
        ratio = f"{worst[case]:.2f}x" if math.isfinite(worst[case]) else ""
        rows.append([case, *speeds, ratio, str(timings[US].peak_rss_mib) if US in timings else ""])
    return f"Images per second:\n{aligned(rows, 1)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"{', '.join(CASES)} (default: all)")
    add_trainer_flags(parser)
    parser.add_argument(
        "--original",
        action="store_true",
        help="time the original on every case, not only those of the input; each takes it a minute to start",
    )
    args = parser.parse_args()
    require_known(parser, args.cases, CASES)
    if args.original and "original" in args.skip:
        parser.error("--original has no effect with --skip original")
    print(table({name: time_case(name, args) for name in args.cases or CASES}))


if __name__ == "__main__":
    main()
