"""Times training on a GPU beside PyTorch, with the reading of the photos on both sides.

It needs `./run build --all`. The table goes to standard error and the JSON to standard output.
"""

import argparse
import json
import sys
from typing import Any

from running import ROOT, on_config, run
from trainers import BENCH, MODELS, aligned, peer_python, require_known

# The first steps load kernels and fill caches. Both sides give the median.
WARMUP_STEPS = 5


def compare(model: str, precision: str, args: argparse.Namespace) -> dict[str, Any]:
    steps = WARMUP_STEPS + args.steps
    ours = on_config(
        "train",
        model,
        f"--device={args.device}",
        f"--precision={precision}",
        f"--num_train_steps={steps}",
        "--eval_every_n=0",
        override=f"train_config {{ batch_size: {args.batch} }}" if args.batch else "",
    ).json
    flags = [f"--device={args.device.removeprefix('torch-')}", f"--precision={precision}", f"--steps={steps}"]
    if args.batch:
        flags.append(f"--batch={args.batch}")
    script = ROOT / "bench/peers/train_pytorch_gpu.py"
    theirs = run([args.python, "-B", script, model, *flags], BENCH / "data", {"PYTHONPATH": str(BENCH)}).json
    keys = ("device", "images_per_second", "micro_batch", "peak_gpu_arrays_mib", "forecast_gpu_memory_mib")
    more = {key: ours[key] for key in (*keys, "peak_rss_mib", "forecast_memory_mib")}
    return {"model": model, "precision": precision, "boxwright": more, "pytorch": theirs}


def table(results: list[dict[str, Any]]) -> str:
    rows = [("model", "precision", "images/s", "PyTorch's", "ratio", "GPU MiB", "forecast", "PyTorch's")]
    for result in results:
        ours, theirs = result["boxwright"], result["pytorch"]
        rows.append(
            (
                result["model"],
                result["precision"],
                f"{ours['images_per_second']:.4g}",
                f"{theirs['images_per_second']:.4g}",
                f"{ours['images_per_second'] / theirs['images_per_second']:.2f}x",
                str(ours["peak_gpu_arrays_mib"]),
                str(ours["forecast_gpu_memory_mib"]),
                str(theirs["peak_gpu_arrays_mib"]),
            )
        )
    return aligned(rows, 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", metavar="NAME", help=f"{', '.join(MODELS)} (default: all)")
    parser.add_argument("--steps", type=int, default=40)
    parser.add_argument("--batch", type=int, help="default: the config's")
    parser.add_argument("--precision", action="append", choices=("f32", "bf16"), help="default: both")
    parser.add_argument("--device", choices=("cuda", "torch-cpu"), default="cuda")
    parser.add_argument("--python", help="one that has torch, torchvision and timm (default: install one)")
    args = parser.parse_args()
    require_known(parser, args.models, MODELS)
    args.python = args.python or peer_python("pytorch")
    results = [
        compare(model, precision, args)
        for model in args.models or MODELS
        for precision in args.precision or ("f32", "bf16")
    ]
    print(table(results), file=sys.stderr)
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
