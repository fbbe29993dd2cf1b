"""Trains on data.yaml with Ultralytics' own recipe, and prints "point SECONDS MAP50" after each epoch.

usage: train_ultralytics.py MODEL SECONDS

The seconds that it prints leave out the scoring.
"""

import importlib
import os
import sys
import time
from pathlib import Path
from typing import Any

# FPNLite's. At its default of 640 an epoch takes four times as long.
SIDE = 320


def main() -> None:
    start, scoring = time.perf_counter(), 0.0
    name, seconds = sys.argv[1:]
    os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=str(Path.cwd()))
    # It would take one thread less than there are cores.
    cores = len(os.sched_getaffinity(0))
    os.environ["OMP_NUM_THREADS"] = str(cores)
    ultralytics, torch = map(importlib.import_module, ("ultralytics", "torch"))
    # It would download a font for its plots.
    vars(importlib.import_module("ultralytics.data.utils"))["check_font"] = lambda *_: None
    epoch_end = start
    reported: set[int] = set()

    def end_epoch(_: Any) -> None:
        nonlocal epoch_end
        epoch_end = time.perf_counter()

    def report(trainer: Any) -> None:
        nonlocal scoring
        if trainer.epoch in reported:  # It scores once more at the end.
            return
        reported.add(trainer.epoch)
        print(f"\npoint {epoch_end - start - scoring} {trainer.metrics['metrics/mAP50(B)']}", flush=True)
        scoring += time.perf_counter() - epoch_end

    model = ultralytics.YOLO(name)
    model.add_callback("on_train_start", lambda _: torch.set_num_threads(cores))
    model.add_callback("on_train_epoch_end", end_epoch)
    model.add_callback("on_fit_epoch_end", report)
    model.train(
        data="data.yaml", imgsz=SIDE, time=float(seconds) / 3600, device="cpu", cache="ram", plots=False
    )


if __name__ == "__main__":
    main()
