"""Times `export`, and scores the TFLite files on BCCD's test photos.

It takes the folder of an SSD that was trained on BCCD, such as that of the tutorial.
"""

import argparse
import tempfile
from pathlib import Path

from first_detector import set_aside
from running import BOXWRIGHT, ROOT, run
from trainers import aligned, peer_python

FILES = {
    "saved_model": "saved_model/saved_model.pb",
    "onnx": "model.onnx",
    "tflite": "model.tflite",
    "tflite_int8": "model_int8.tflite",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model_dir", type=Path)
    args = parser.parse_args()
    python = peer_python("runtimes")
    rows: list[tuple[str, ...]] = [("format", "export, s", "MB", "mAP@.50", "mAP")]
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        set_aside("bccd", folder)
        for name, file in FILES.items():
            flags = ["--format", name, "--max_detections=100", "--ssd_use_regular_nms"]
            seconds = run(
                [BOXWRIGHT, "export", "--model_dir", args.model_dir, "--out", folder / name, *flags]
            ).seconds
            path, scores = folder / name / file, ["", ""]
            if path.suffix == ".tflite":
                scored = run([python, ROOT / "bench/peers/score_litert.py", path, folder / "unseen"])
                scores = scored.output.split()[-2:]
            rows.append((name, f"{seconds:.2f}", f"{path.stat().st_size / 1e6:.1f}", *scores))
    print(aligned(rows, 1))


if __name__ == "__main__":
    main()
