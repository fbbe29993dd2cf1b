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
    some = [np.asarray(pillow.open(path)) for path in sorted(source.glob("*.jpg"))[:100]]
    thousand = list(itertools.islice(itertools.cycle(some), 1000))
    detector, alone = boxwright.Detector(folder, min_score=0), session(folder, 1)
    for name, detect in (("Detector", detector.detect), ("ONNX Runtime", session(folder, CORES))):
        times = [seconds(partial(detect, photo)) for photo in some * 2]
        print(
            f"{name}, one photo: {1000 * statistics.median(times):.1f} ms; the first {1000 * times[0]:.0f} ms"
        )
    time.sleep(1)  # For ONNX Runtime's threads to stop spinning.
    print(f"Detector, a thousand: {seconds(lambda: detector.detect_all(thousand)):.1f} s")
    with ThreadPoolExecutor(CORES) as pool:
        taken = seconds(lambda: list(pool.map(alone, thousand)))
    print(f"ONNX Runtime, a thousand, a photo on each core: {taken:.1f} s")


if __name__ == "__main__":
    main()
