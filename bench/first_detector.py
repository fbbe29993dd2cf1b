"""Runs `init` and `train` as a newcomer would, and scores the result on photos that `init` never saw.

Run it on an idle machine, after `./run build`. It needs ../shared, and downloads the starting weights.
"""

import argparse
import csv
import shutil
import tempfile
from pathlib import Path

from running import BOXWRIGHT, SHARED, run
from trainers import aligned, require_known

MAP = "DetectionBoxes_Precision/mAP"
# Each has VOC files and photos of the same names.
FOLDERS = {"bccd": ("JPEGImages", "Annotations"), "raccoon": ("images", "annotations")}


def unseen_names(name: str) -> set[str]:
    folder = SHARED / "datasets" / name
    if name == "bccd":
        return set((folder / "ImageSets/Main/test.txt").read_text().split())
    with (folder / "data/test_labels.csv").open() as file:
        return {Path(row["filename"]).stem for row in csv.DictReader(file)}


def measure(name: str, time: str, threads: list[str], folder: Path) -> tuple[str, ...]:
    held = unseen_names(name)
    for part in ("photos", "unseen"):
        (folder / part).mkdir()
    for path in (path for part in FOLDERS[name] for path in (SHARED / "datasets" / name / part).iterdir()):
        shutil.copy(path, folder / ("unseen" if path.stem in held else "photos"))
    run([BOXWRIGHT, "init", "photos", "--out=job", f"--time={time}", *threads, "--json"], folder)
    trained = run(
        [BOXWRIGHT, "train", "job/pipeline.config", "--model_dir=job/model", *threads, "--json"], folder
    )
    sources = ["--images=unseen", "--annotations=unseen"]
    run([BOXWRIGHT, "convert", *sources, "--output=job/unseen.record", "--json"], folder)
    config = (folder / "job/pipeline.config").read_text()
    (folder / "unseen.config").write_text(config.replace("eval.record", "unseen.record"))
    words = ["eval", "unseen.config", "--model_dir=job/model", "--checkpoint=best", "--json"]
    scored = run([BOXWRIGHT, *words], folder).json
    scores = (f"{scored['metrics'][tag]:.3f}" for tag in (f"{MAP}@.50IOU", MAP))
    steps = f"{scored['step']} of {trained.json['step']}"
    return name, time, f"{trained.seconds:.1f}", steps, f"{trained.peak_mib:.0f}", *scores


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
        for time in args.time or ["10m"]:
            with tempfile.TemporaryDirectory() as folder:
                rows.append(measure(name, time, threads, Path(folder)))
    print(aligned(rows, 1))


if __name__ == "__main__":
    main()
