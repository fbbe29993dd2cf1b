"""How soon Boxwright, the original and Ultralytics reach a score on BCCD's test photos.

Run it on an idle machine, after `./run build`. It needs ../shared, and downloads the starting weights.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from first_detector import MAP_50, set_aside, try_out
from running import BOXWRIGHT, ROOT, config_of, run
from trainers import BENCH, US, aligned, peer_python, require_known

# Seconds since the start, and mAP@.50.
Curve = Iterator[tuple[float, float]]

WEIGHTS = "hf://timm/mobilenetv2_100.ra_in1k"
CLASSES = ("RBC", "WBC", "Platelets")


def ours(args: argparse.Namespace, _: Path) -> Curve:
    """Each point is a whole run, with `init`."""
    seconds = 20
    while seconds <= args.limit:
        trial = try_out("bccd", f"{seconds}s")
        yield trial.init.seconds + trial.train.seconds, trial.score["metrics"][MAP_50]
        seconds += seconds // 2


def original(args: argparse.Namespace, folder: Path) -> Curve:
    """It cannot read timm's weights, so it gets them from the checkpoint that we save before any step."""
    config, data = config_of("ssd_mobilenet_v2_fpnlite"), BENCH / "data"

    def starting_from(weights: str | Path, kind: str) -> str:
        return f'train_config {{ fine_tune_checkpoint: "{weights}" fine_tune_checkpoint_type: "{kind}" }}'

    flags = [
        "--num_train_steps=1",
        "--eval_every_n=0",
        "--config_override",
        starting_from(WEIGHTS, "detection"),
    ]
    run([BOXWRIGHT, "train", config, "--model_dir", folder / "start", *flags], data)
    script, override = (
        ROOT / "bench/peers/fine_tune_original.py",
        starting_from(folder / "start/ckpt-1", "detection"),
    )
    python, start = peer_python("original"), time.time()
    run([python, "-B", script, config, override, folder / "model", str(args.limit)], data)
    for index in sorted(folder.glob("model/*.index"), key=lambda path: path.stat().st_mtime)[1:]:
        flags = [f"--model_dir={folder / index.stem}", f"--checkpoint={index.with_suffix('')}", "--json"]
        yield (
            index.stat().st_mtime - start,
            run([BOXWRIGHT, "eval", config, *flags], data).json["metrics"][MAP_50],
        )


def write_yolo_labels(voc: Path) -> None:
    root = ElementTree.parse(voc).getroot()
    width, height = (float(root.findtext(f"size/{side}", "")) for side in ("width", "height"))
    lines = []
    for one in root.iter("object"):
        x0, y0, x1, y1 = (
            float(one.findtext(f"bndbox/{key}", "")) for key in ("xmin", "ymin", "xmax", "ymax")
        )
        box = ((x0 + x1) / 2 / width, (y0 + y1) / 2 / height, (x1 - x0) / width, (y1 - y0) / height)
        if x1 > x0 and y1 > y0:
            lines.append(f"{CLASSES.index(one.findtext('name', ''))} {' '.join(map(str, box))}\n")
    voc.with_suffix(".txt").write_text("".join(lines))


def ultralytics(args: argparse.Namespace, folder: Path) -> Curve:
    set_aside("bccd", folder)
    for voc in list(folder.glob("*/*.xml")):
        write_yolo_labels(voc)
    (folder / "data.yaml").write_text(f"path: {folder}\ntrain: photos\nval: unseen\nnames: {list(CLASSES)}\n")
    script = ROOT / "bench/peers/train_ultralytics.py"
    trained = run([peer_python("pytorch"), "-B", script, args.yolo, str(args.limit)], folder)
    for line in trained.output.splitlines():
        if line.startswith("point "):
            yield float(line.split()[1]), float(line.split()[2])


TRAINERS = {US: ours, "original": original, "ultralytics": ultralytics}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(TRAINERS)} (default: all)")
    parser.add_argument("--score", type=float, default=0.8, help="mAP@.50 (default 0.8)")
    parser.add_argument("--limit", type=int, default=600, help="seconds that each may train (default 600)")
    parser.add_argument(
        "--yolo", default="yolo26n.yaml", help="or the path of weights (default: random ones)"
    )
    args = parser.parse_args()
    require_known(parser, args.names, TRAINERS)
    rows: list[tuple[str, ...]] = [("trainer", "seconds", "mAP@.50")]
    for name in args.names or TRAINERS:
        with tempfile.TemporaryDirectory() as folder:
            for seconds, score in TRAINERS[name](args, Path(folder)):
                rows.append((name, f"{seconds:.1f}", f"{score:.3f}"))
                if score >= args.score:
                    break
    print(aligned(rows, 1))


if __name__ == "__main__":
    main()
