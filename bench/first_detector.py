"""Runs `init` and `train` as a newcomer would, and scores the result on photos that `init` never saw.

Run it on an idle machine, after `./run build`. It needs ../shared, and downloads the starting weights.
"""

import argparse
import csv
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from running import BOXWRIGHT, SHARED, Run, run
from trainers import aligned, require_known

MAP = "DetectionBoxes_Precision/mAP"
MAP_50 = f"{MAP}@.50IOU"
# Each has VOC files and photos of the same names.
FOLDERS = {"bccd": ("JPEGImages", "Annotations"), "raccoon": ("images", "annotations")}


def unseen_names(name: str) -> set[str]:
    folder = SHARED / "datasets" / name
    if name == "bccd":
        return set((folder / "ImageSets/Main/test.txt").read_text().split())
    with (folder / "data/test_labels.csv").open() as file:
        return {Path(row["filename"]).stem for row in csv.DictReader(file)}


def set_aside(name: str, folder: Path) -> None:
    """Copies a data set into photos/ and unseen/."""
    held = unseen_names(name)
    for part in ("photos", "unseen"):
        (folder / part).mkdir()
    for path in (path for part in FOLDERS[name] for path in (SHARED / "datasets" / name / part).iterdir()):
        shutil.copy(path, folder / ("unseen" if path.stem in held else "photos"))


@dataclass(frozen=True)
class Trial:
    init: Run
    train: Run
    score: Any  # What `eval` says of the best checkpoint.


def try_out(name: str, time: str, threads: Sequence[str] = ()) -> Trial:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)

        def boxwright(*words: str) -> Run:
            return run([BOXWRIGHT, *words, "--json"], folder)

        set_aside(name, folder)
        made = boxwright("init", "photos", "--out=job", f"--time={time}", *threads)
        trained = boxwright("train", "job/pipeline.config", "--model_dir=job/model", *threads)
        boxwright("convert", "--images=unseen", "--annotations=unseen", "--output=job/unseen.record")
        config = (folder / "job/pipeline.config").read_text()
        (folder / "unseen.config").write_text(config.replace("eval.record", "unseen.record"))
        scored = boxwright("eval", "unseen.config", "--model_dir=job/model", "--checkpoint=best")
        return Trial(made, trained, scored.json)


def measure(name: str, time: str, threads: list[str]) -> tuple[str, ...]:
    trial = try_out(name, time, threads)
    scores = (f"{trial.score['metrics'][tag]:.3f}" for tag in (MAP_50, MAP))
    steps = f"{trial.score['step']} of {trial.train.json['step']}"
    return name, time, f"{trial.train.seconds:.1f}", steps, f"{trial.train.peak_mib:.0f}", *scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(FOLDERS)} (default: both)")
    parser.add_argument("--time", action="append", help="may be repeated (default 10m)")
    parser.add_argument("--threads", type=int, help="default: all")
    args = parser.parse_args()
    require_known(parser, args.names, FOLDERS)
    threads = [f"--threads={args.threads}"] if args.threads else []
    rows: list[tuple[str, ...]] = [("data", "--time", "took, s", "best step", "peak MiB", "mAP@.50", "mAP")]
    for name in args.names or FOLDERS:
        rows += [measure(name, time, threads) for time in args.time or ["10m"]]
    print(aligned(rows, 1))


if __name__ == "__main__":
    main()
