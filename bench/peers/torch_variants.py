"""Runs torch_train.py, which must be importable, with another batch, side, class count or width.

The other flags are that script's.
"""

import argparse
import functools
import importlib
import itertools
import sys
from typing import Any

peer: Any = importlib.import_module("torch_train")
nn = peer.nn


def scaled_ssd(multiplier: float) -> Any:
    """The original's depth_multiplier scales the extra layers too."""
    model = peer.Ssd()
    blocks = peer.torchvision.models.mobilenet_v2(width_mult=multiplier).features
    extra = [max(int(width * multiplier), 16) for width in (512, 256, 256, 128)]
    widths = [blocks[14].conv[0].out_channels, blocks[-1].out_channels, *extra]
    model.stages[0] = nn.Sequential(*blocks[:14], blocks[14].conv[0])
    model.stages[1] = nn.Sequential(*blocks[14].conv[1:], *blocks[15:])
    for index, (inputs, outputs) in enumerate(itertools.pairwise(widths[1:]), 2):
        half = max(outputs // 2, 16)
        model.stages[index] = nn.Sequential(
            peer.conv_bn(inputs, half, 1, 1), peer.conv_bn(half, outputs, 3, 2)
        )
    for index, width in enumerate(widths):
        model.heads[index] = nn.Conv2d(width, model.heads[index].out_channels, 1)
    return model


def for_one_image(build: Any) -> Any:
    """PyTorch refuses to train the batch norm of SSD's last map, which then has one value a channel."""
    model = build()
    model.stages[-1][-1].eval()
    return model


def whole_rows(maps: Any, columns: int) -> Any:
    """The proposal head's outputs need not come to a multiple of another class count's columns."""
    flat = maps.permute(0, 2, 3, 1).flatten(1)
    return flat[:, : flat.shape[1] // columns * columns].reshape(len(maps), -1, columns)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("model", choices=peer.MODELS)
    parser.add_argument("--batch", type=int)
    parser.add_argument("--side", type=int)
    parser.add_argument("--classes", type=int)
    parser.add_argument("--depth_multiplier", type=float)
    args, others = parser.parse_known_args()
    build, side, batch = peer.MODELS[args.model]
    if args.classes:
        peer.COLUMNS += args.classes - peer.CLASSES
        peer.CLASSES = args.classes
        if args.model.startswith("faster_rcnn"):
            peer.rows = whole_rows
    if args.depth_multiplier:
        if build is not peer.Ssd:
            parser.error("--depth_multiplier is for ssd_mobilenet_v2")
        build = functools.partial(scaled_ssd, args.depth_multiplier)
    if args.batch == 1 and args.model == "ssd_mobilenet_v2":
        build = functools.partial(for_one_image, build)
    peer.MODELS[args.model] = (build, args.side or side, args.batch or batch)
    sys.argv[1:] = [args.model, *others]
    peer.main()


if __name__ == "__main__":
    main()
