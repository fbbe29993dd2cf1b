"""Times the Python package: its import, training beside the command, and `Detector` beside ONNX Runtime.

Run it on an idle machine, after `./run test`. It takes the folder of a trained model, such as the tutorial's.
"""

import argparse
import os
import statistics
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from running import BOXWRIGHT, ROOT, SHARED, config_of, on_config, run
from trainers import BENCH, peer_python

PACKAGE = {"PYTHONPATH": str(ROOT / "build/installed/python")}
MODEL, STEPS, ROUNDS = "ssd_mobilenet_v2", 8, 3
TRAIN = f"""import boxwright, sys
result = boxwright.train(*sys.argv[1:], [].append, num_train_steps={STEPS}, eval_every_n=0, threads=1)
print(result["images_per_second"])"""


def from_python() -> float:
    with tempfile.TemporaryDirectory() as folder:
        return float(
            run([sys.executable, "-c", TRAIN, config_of(MODEL), folder], BENCH / "data", PACKAGE).json
        )


def from_the_command() -> float:
    flags = (f"--num_train_steps={STEPS}", "--eval_every_n=0", "--threads=1")
    return float(on_config("train", MODEL, *flags).json["images_per_second"])


def training_ratio() -> float:
    """The two share one core, so that a change in the machine's speed meets both."""
    core = {min(os.sched_getaffinity(0))}
    with ThreadPoolExecutor(2, initializer=lambda: os.sched_setaffinity(0, core)) as pool:
        python, command = pool.submit(from_python), pool.submit(from_the_command)
    return python.result() / command.result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model_dir", type=Path)
    args = parser.parse_args()
    imports = [run([sys.executable, "-c", "import boxwright"], None, PACKAGE).seconds for _ in range(ROUNDS)]
    print(f"Starting Python and importing: {statistics.median(imports):.3f} s")
    ratios = sorted(training_ratio() for _ in range(ROUNDS))
    print(f"Training with a callback, over the command: {', '.join(f'{ratio:.3f}' for ratio in ratios)}")
    with tempfile.TemporaryDirectory() as folder:
        run([BOXWRIGHT, "export", "--model_dir", args.model_dir, "--out", folder, "--format=onnx"])
        script, photos = ROOT / "bench/peers/infer_onnx_runtime.py", SHARED / "datasets/bccd/JPEGImages"
        print(run([peer_python("runtimes"), script, folder, photos], None, PACKAGE).output, end="")


if __name__ == "__main__":
    main()
