"""Runs a command and measures it from outside."""

import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from turns import PLAYER

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
BOXWRIGHT = ROOT / "build/bin/boxwright"

# ../shared/bench has no config for these, so each is the zoo's, with some values replaced.
ZOO_MODELS = {
    "efficientdet_d0": ("ssd_efficientdet_d0_512x512_coco17_tpu-8", {}),
    "centernet_resnet50": ("centernet_resnet101_v1_fpn_512x512_coco17_tpu-8", {"type": '"resnet_v1_50_fpn"'}),
}
ON_BLOOD_CELLS = {
    "num_classes": "3",
    "batch_size": "4",
    "use_bfloat16": "false",
    "fine_tune_checkpoint": '""',
    "label_map_path": '"label_map.pbtxt"',
}


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_mib: float  # The kernel's count, which is never less than this program's own.
    output: str

    @property
    def json(self) -> Any:
        return json.loads(self.output)


def run(
    command: Sequence[str | Path], cwd: Path | None = None, environment: dict[str, str] | None = None
) -> Run:
    """Exits if the command fails."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+", errors="replace") as log:
        start = time.perf_counter()
        player = PLAYER.get()
        child = subprocess.Popen(
            command,
            cwd=cwd,
            env=os.environ | (environment or {}),
            stdout=output,
            stderr=log,
            process_group=0 if player else None,
        )
        with player.owning(child.pid) if player else contextlib.nullcontext():
            _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        log.seek(0)
        if child.returncode != 0:
            sys.exit(f"{log.read()[-4000:]}\n{command[0]} failed with status {child.returncode}")
        return Run(seconds, usage.ru_maxrss / 1024, output.read())


def config_of(model: str) -> Path:
    """Its paths are relative to ../shared/bench/data."""
    if model not in ZOO_MODELS:
        return SHARED / f"bench/configs/{model}.config"
    name, values = ZOO_MODELS[model]
    text = (SHARED / f"corpus/configs/zoo/tf2/{name}.config").read_text()
    for field, value in (ON_BLOOD_CELLS | values).items():
        text = re.sub(rf"\b{field}: \S+", f"{field}: {value}", text)
    for theirs, ours in (("train", "train"), ("val", "test")):
        text = re.sub(f'"[^"]*/{theirs}2017[^"]*"', f'"{ours}.record"', text)
    path = ROOT / f"build/bench/{model}.config"
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path


def on_config(command: str, model: str, *flags: str | Path, override: str = "") -> Run:
    """Runs Boxwright on a model's config, with a new model folder."""
    config = config_of(model)
    with tempfile.TemporaryDirectory() as model_dir:
        words: list[str | Path] = [
            command,
            config,
            "--model_dir",
            model_dir,
            "--config_override",
            override,
            *flags,
            "--json",
        ]
        return run([BOXWRIGHT, *words], cwd=SHARED / "bench/data")
