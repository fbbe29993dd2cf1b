"""PyTorch's speed at detecting. bench/inference.py runs it with PyTorch's Python.

The networks are those of ../shared/bench/torch_train.py, with batch norm folded into the weights and
activations fused into oneDNN's convolutions. Reading, decoding, resizing, box decoding and NMS are timed.
As is usual with torchvision, NMS sees only the best candidates, so its cost hardly depends on the weights,
which are random.
"""

# mypy: disable-error-code="import-not-found, misc"
import argparse
import copy
import itertools
import json
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy
import torch
import torch_train
from PIL import Image
from timm.layers import ConvNormAct
from torch import Tensor, nn
from torch.nn import functional
from torchvision import ops
from torchvision.models.resnet import Bottleneck

CANDIDATES = 400
DETECTIONS = 100
PROPOSAL_CANDIDATES = 1000
PROPOSALS = 300
CROPS_AT_ONCE = 50  # All at once would not stay in the cache.
CODE_SCALES = torch.tensor([10.0, 10.0, 5.0, 5.0])
# Boxes here are centres and sizes, from 0 to 1. Where the anchors lie does not matter to the time.
ANCHORS = torch.rand(20_000, 4) * torch.tensor([1, 1, 0.4, 0.4]) + torch.tensor([0, 0, 0.05, 0.05])

ACTIVATIONS = {nn.ReLU: ("relu", []), nn.ReLU6: ("hardtanh", [0.0, 6.0])}


def channels_last(tensor: Tensor) -> Tensor:
    return tensor.contiguous(memory_format=torch.channels_last)


class FusedConv(nn.Module):
    """What torch.compile makes of a convolution: one oneDNN call, with its activation and packed weights."""

    def __init__(self, conv: Any) -> None:
        super().__init__()
        self.conv, self.geometry = conv, (conv.padding, conv.stride, conv.dilation, conv.groups)
        self.activation: tuple[str, list[float]] = ("none", [])
        self.packed = None

    def forward(self, x: Tensor) -> Tensor:
        if self.packed is None:
            self.packed = torch.ops.mkldnn._reorder_convolution_weight(
                self.conv.weight, *self.geometry, x.shape
            )
        return torch.ops.mkldnn._convolution_pointwise(
            x, self.packed, self.conv.bias, *self.geometry, *self.activation, ""
        )


def flattened(module: Any) -> list[Any]:
    return (
        [leaf for child in module for leaf in flattened(child)]
        if isinstance(module, nn.Sequential)
        else [module]
    )


def fold_batch_norm(module: Any) -> Any:
    if isinstance(module, nn.Sequential):
        module = nn.Sequential(*flattened(module))
    for (first, conv), (second, norm) in itertools.pairwise(list(module.named_children())):
        if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
            setattr(module, first, nn.utils.fuse_conv_bn_eval(conv.eval(), norm.eval()))
            setattr(module, second, getattr(norm, "act", nn.Identity()))  # timm's hold their activation.
    for name, child in list(module.named_children()):
        setattr(module, name, fold_batch_norm(child))
    return module


def fuse_convolutions(module: Any) -> None:
    last = None
    for name, child in list(module.named_children()):
        if isinstance(child, nn.Conv2d):
            last = FusedConv(child)
            setattr(module, name, last)
        elif last and type(child) in ACTIVATIONS and isinstance(module, nn.Sequential | ConvNormAct):
            last.activation = ACTIVATIONS[type(child)]
            setattr(module, name, nn.Identity())
        elif not isinstance(child, nn.Identity):
            last = None
            fuse_convolutions(child)
    if isinstance(module, Bottleneck):  # Its one ReLU serves three times.
        module.conv1.activation = module.conv2.activation = ACTIVATIONS[nn.ReLU]
        module.forward = lambda x: (
            module.conv3(module.conv2(module.conv1(x)))
            .add_(module.downsample(x) if module.downsample else x)
            .relu_()
        )


def prepared(module: Any, method: str) -> Any:
    folded = fold_batch_norm(copy.deepcopy(module)).to(memory_format=torch.channels_last).eval()
    if method == "compiled":
        return torch.compile(folded, dynamic=False, options={"freezing": True})
    fuse_convolutions(folded)
    return folded


def decode(codes: Tensor, anchors: Tensor) -> Tensor:
    codes = codes / CODE_SCALES
    return torch.cat([codes[:, :2] * anchors[:, 2:] + anchors[:, :2], codes[:, 2:].exp() * anchors[:, 2:]], 1)


def suppress(codes: Tensor, anchors: Tensor, scores: Tensor, candidates: int, overlap: float) -> list[Tensor]:
    """Boxes, scores and classes, best first."""
    best, places = scores.flatten().topk(candidates)
    rows, classes = places // scores.shape[1], places % scores.shape[1]
    boxes = decode(codes[rows], anchors[rows])
    kept = ops.batched_nms(ops.box_convert(boxes, "cxcywh", "xyxy"), best, classes, overlap)
    return [boxes[kept], best[kept], classes[kept]]


def detections(rows: Tensor, anchors: Tensor, scores: Tensor) -> list[Tensor]:
    return [part[:DETECTIONS] for part in suppress(rows[:, :4], anchors, scores[:, 1:], CANDIDATES, 0.6)]


def one_stage(model: Any, method: str) -> Callable[[Tensor], list[Any]]:
    network = prepared(model, method)
    return lambda images: [detections(rows, ANCHORS, rows[:, 4:].sigmoid()) for rows in network(images)]


def two_stages(model: Any, method: str) -> Callable[[Tensor], list[Any]]:
    trunk, rpn, tail = (prepared(part, method) for part in (model.trunk, model.rpn, model.tail))
    steps = torch.linspace(-0.5, 0.5, model.crop)
    points = torch.stack(torch.meshgrid(steps, steps, indexing="xy"), 2).view(1, -1, 2)

    def classify(features: Tensor, boxes: Tensor) -> Tensor:
        grid = 2 * (boxes[:, None, :2] + points * boxes[:, None, 2:]) - 1
        crops = functional.grid_sample(features[None], grid[None], align_corners=True)
        crops = channels_last(crops[0].unflatten(2, (model.crop, model.crop)).transpose(0, 1))
        if model.pool > 1:
            crops = functional.max_pool2d(crops, model.pool)
        return model.head(tail(crops).mean((2, 3)))

    def second_stage(features: Tensor, first: Tensor) -> list[Tensor]:
        boxes = suppress(first[:, :4], ANCHORS, first[:, 4:].softmax(1)[:, 1:], PROPOSAL_CANDIDATES, 0.7)[0]
        # The others too run as many proposals, however few are left.
        boxes = boxes[torch.arange(PROPOSALS) % len(boxes)]
        rows = torch.cat([classify(features, some) for some in boxes.split(CROPS_AT_ONCE)])
        return detections(rows, boxes, rows[:, 4:].softmax(1))

    def detect(images: Tensor) -> list[Any]:
        features = channels_last(trunk(images))
        return list(map(second_stage, features, torch_train.rows(rpn(features), 6)))

    return detect


def load(path: str, side: int) -> Tensor:
    with Image.open(path) as photo:
        pixels = torch.from_numpy(numpy.array(photo.convert("RGB")))
    return functional.interpolate(pixels[None].permute(0, 3, 1, 2), (side, side), mode="bilinear")


def time_photos(
    detect: Callable[[Tensor], list[Any]], photos: list[str], side: int, batch: int, streams: int
) -> float:
    """Images a second, with the cores shared out among `streams` batches at a time."""

    def set_up_thread() -> None:
        torch.set_num_threads(len(os.sched_getaffinity(0)) // streams)
        torch.set_flush_denormal(True)

    def work(paths: list[str]) -> list[Any]:
        with torch.no_grad():
            images = channels_last(torch.cat([load(path, side) for path in paths]))
            return detect(images.float().mul_(2 / 255).sub_(1))

    batches = [photos[first : first + batch] for first in range(0, len(photos), batch)]
    with ThreadPoolExecutor(streams, initializer=set_up_thread) as pool:
        pool.submit(work, batches[0]).result()
        if streams > 1:
            list(pool.map(work, batches[:streams]))
        start = time.perf_counter()
        done = sum(map(len, pool.map(work, batches[1:])))
        return done / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=torch_train.MODELS)
    parser.add_argument("photos", nargs="+")
    parser.add_argument("--batch", type=int, required=True)
    parser.add_argument("--streams", type=int, required=True)
    parser.add_argument("--method", choices=("fused", "compiled"), required=True)
    args = parser.parse_args()

    build, side, _ = torch_train.MODELS[args.model]
    model = build().to(memory_format=torch.channels_last)
    detect = (two_stages if isinstance(model, torch_train.FasterRcnn) else one_stage)(model, args.method)
    timing = {
        "images_per_second": time_photos(detect, args.photos, side, args.batch, args.streams),
        "setting": f"batch {args.batch}, {args.method}, {args.streams} at a time",
    }
    # It has no losses or scores of its own to add.
    print(json.dumps([timing | {"command": command} for command in ("eval", "detect")]))


if __name__ == "__main__":
    main()
