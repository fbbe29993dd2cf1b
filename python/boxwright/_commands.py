"""The commands as functions. Each keyword is the flag of that name; `quiet=True` silences the progress."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias, cast

from boxwright import _core
from boxwright._results import DataSets, Evaluation, Export, NewJob, Plan, Training

Path: TypeAlias = str | os.PathLike[str]
# None leaves the flag out, and a list repeats it.
Flag: TypeAlias = Path | bool | int | float | Sequence[Path] | None


def _word(name: str, value: object) -> bytes:
    if isinstance(value, bool):
        value = str(value).lower()
    return os.fsencode(f"--{name}={os.fspath(value) if isinstance(value, os.PathLike) else value}")


def _run(
    command: str,
    subject: Path | None,
    flags: Mapping[str, Flag],
    after_step: Callable[[str], bool] | None = None,
) -> Any:
    words = [command.encode()]
    for name, value in flags.items():
        if value is not None and name != "quiet":
            words += [_word(name, one) for one in (value if isinstance(value, list | tuple) else [value])]
    if subject is not None:
        words += [b"--", os.fsencode(subject)]
    return json.loads(_core.run(words, bool(flags.get("quiet")), after_step))


def init(data: Path, out: Path, **flags: Flag) -> NewJob:
    """Makes a job from a folder of labelled photos."""
    return cast(NewJob, _run("init", data, {"out": out, **flags}))


def convert(images: Path, annotations: Path, output: Path, **flags: Flag) -> DataSets:
    """Turns labelled photos into TFRecords."""
    return cast(
        DataSets,
        _run("convert", None, {"images": images, "annotations": annotations, "output": output, **flags}),
    )


def check(config: Path, **flags: Flag) -> DataSets:
    """Finds what would make a job fail, and raises it, or learn little."""
    return cast(DataSets, _run("check", config, flags))


def plan(config: Path, **flags: Flag) -> Plan:
    """Forecasts the memory and time of training."""
    return cast(Plan, _run("plan", config, flags))


def train(
    config: Path, model_dir: Path, callback: Callable[[Training], object] | None = None, **flags: Flag
) -> Training:
    """Trains a detector, or resumes a run.

    The callback hears of each step. If it returns False or raises, the run is saved and stops, as on Ctrl-C.
    """

    def after_step(text: str) -> bool:
        answer = callback(json.loads(text)) if callback else None
        # NumPy has a False of its own.
        return bool(answer) or not type(answer).__name__.startswith("bool")

    return cast(
        Training, _run("train", config, {"model_dir": model_dir, **flags}, after_step if callback else None)
    )


def evaluate(config: Path, model_dir: Path, **flags: Flag) -> Evaluation:
    """Scores a checkpoint."""
    return cast(Evaluation, _run("eval", config, {"model_dir": model_dir, **flags}))


def export(model_dir: Path, out: Path, **flags: Flag) -> Export:
    """Writes a detector for other programs, such as with format="onnx"."""
    return cast(Export, _run("export", None, {"model_dir": model_dir, "out": out, **flags}))
