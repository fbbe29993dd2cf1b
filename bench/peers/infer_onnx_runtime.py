"""Times `boxwright.Detector` and ONNX Runtime on one export, with photos that are already arrays.

usage: infer_onnx_runtime.py EXPORT_FOLDER PHOTO_FOLDER
"""

import importlib
import itertools
import os
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

boxwright, np, ort, pillow = map(importlib.import_module, ("boxwright", "numpy", "onnxruntime", "PIL.Image"))

OUTPUTS = ["detection_boxes", "detection_classes", "detection_scores"]
CORES = len(os.sched_getaffinity(0))


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def session(folder: Path, threads: int) -> Callable[[Any], object]:
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    model = ort.InferenceSession(folder / "model.onnx", options)
    return lambda photo: model.run(OUTPUTS, {"input_tensor": photo[None]})


def main() -> None:
    folder, source = map(Path, sys.argv[1:])
    ort.disable_telemetry_events()
    paths = itertools.islice(itertools.cycle(sorted(source.glob("*.jpg"))), 100)
    some = [np.asarray(pillow.open(path)) for path in paths]
    detector = boxwright.Detector(folder, min_score=0)
    detects = {"Detector": detector.detect, "ONNX Runtime": session(folder, CORES)}
    singles: dict[str, list[float]] = {name: [] for name in detects}
    # They take short turns, so that a change in the machine's speed meets both.
    for first in range(0, len(some), 5):
        for name, detect in detects.items():
            singles[name] += [seconds(partial(detect, photo)) for photo in some[first : first + 5] * 2]
            time.sleep(0.3)  # For ONNX Runtime's threads to stop spinning.
    for name, times in singles.items():
        print(
            f"{name}, one photo: {1000 * statistics.median(times):.1f} ms; the first {1000 * times[0]:.0f} ms"
        )
    alone = session(folder, 1)
    with ThreadPoolExecutor(CORES) as pool:
        turns = [
            (seconds(lambda: detector.detect_all(some)), seconds(lambda: list(pool.map(alone, some))))
            for _ in range(10)
        ]
    ours, theirs = map(sum, zip(*turns, strict=True))
    print(f"Detector, a thousand: {ours:.1f} s")
    print(f"ONNX Runtime, a thousand, a photo on each core: {theirs:.1f} s")


if __name__ == "__main__":
    main()
