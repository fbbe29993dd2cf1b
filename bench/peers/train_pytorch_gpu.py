"""Trains a network of torch_train.py, which must be importable, on the photos of train.record.

Loader processes decode, crop, flip and resize. As in that script, matching and suppression cost nothing.
"""

import argparse
import importlib
import itertools
import json
import os
import statistics
import struct
import time
from pathlib import Path
from typing import Any

peer: Any = importlib.import_module("torch_train")
torch, torchvision = peer.torch, peer.torchvision

JPEG_START, JPEG_END = b"\xff\xd8\xff", b"\xff\xd9"


def jpegs(path: Path) -> list[bytes]:
    content, found, at = path.read_bytes(), [], 0
    while at < len(content):
        (length,) = struct.unpack_from("<Q", content, at)
        record = content[at + 12 : at + 12 + length]
        found.append(record[record.index(JPEG_START) : record.rindex(JPEG_END) + 2])
        at += length + 16
    return found


class Photos:
    def __init__(self, count: int, side: int) -> None:
        transforms = importlib.import_module("torchvision.transforms.v2")
        self.count, self.photos = count, jpegs(Path("train.record"))
        self.augment = transforms.Compose(
            [transforms.RandomResizedCrop(side, (0.1, 1), antialias=False), transforms.RandomHorizontalFlip()]
        )

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> Any:
        encoded = torch.frombuffer(bytearray(self.photos[index % len(self.photos)]), dtype=torch.uint8)
        return self.augment(torchvision.io.decode_jpeg(encoded, "RGB"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=peer.MODELS)
    parser.add_argument("--device", choices=("cuda", "cpu"), required=True)
    parser.add_argument("--precision", choices=("f32", "bf16"), required=True)
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--batch", type=int)
    args = parser.parse_args()
    build, side, batch = peer.MODELS[args.model]
    batch = args.batch or batch
    on_gpu = args.device == "cuda"
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    with torch.device(args.device):
        model = build().to(memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), 0.001, 0.9, weight_decay=4e-5, fused=True)
    loader = torch.utils.data.DataLoader(
        Photos(batch * args.steps, side), batch, num_workers=len(os.sched_getaffinity(0)), pin_memory=on_gpu
    )
    ends = []
    for pixels in loader:
        images = pixels.to(args.device, non_blocking=True).to(torch.float, memory_format=torch.channels_last)
        with torch.autocast(args.device, torch.bfloat16, enabled=args.precision == "bf16"):
            boxes, scores = model(images / 127.5 - 1).float().split([4, peer.CLASSES + 1], 2)
        loss = torchvision.ops.sigmoid_focal_loss(scores, torch.zeros_like(scores), reduction="mean")
        loss += peer.functional.smooth_l1_loss(boxes, torch.ones_like(boxes))
        optimizer.zero_grad()
        loss.backward()
        peer.nn.utils.clip_grad_norm_(model.parameters(), 10.0)
        optimizer.step()
        loss.item()  # A step that is not waited for cannot be timed.
        ends.append(time.perf_counter())
    step = statistics.median(end - start for start, end in itertools.pairwise(ends))
    peak = torch.cuda.max_memory_allocated() >> 20 if on_gpu else None
    print(json.dumps({"images_per_second": batch / step, "peak_gpu_arrays_mib": peak}))


if __name__ == "__main__":
    main()
