"""A trained model, kept ready for photos."""

import os
from collections.abc import Iterable
from itertools import islice
from typing import Any, NamedTuple, Protocol, TypeAlias

from boxwright import _core
from boxwright._commands import Path

# So that a long series of arrays need not be in memory at once.
_PHOTOS_AT_ONCE = 64


class _Array(Protocol):
    def __array__(self) -> Any: ...


Photo: TypeAlias = Path | _Array


class Detection(NamedTuple):
    label: str
    class_id: int
    score: float
    box: tuple[float, float, float, float]  # ymin, xmin, ymax, xmax, in 0..1.


def _encoded(path: Path | None) -> bytes | None:
    return None if path is None else os.fsencode(path)


def _for_core(photo: Any, may_change: bool) -> object:
    if isinstance(photo, str | os.PathLike):
        return os.fsencode(photo)
    if isinstance(photo, bytes):
        raise TypeError("a photo must be a path or an array, not bytes")
    # An array's copy is in one piece, unlike the view that turns OpenCV's BGR into RGB.
    needs_copy = hasattr(photo, "flags") and (may_change or not photo.flags.c_contiguous)
    return photo.copy() if needs_copy else photo


class Detector:
    """Takes the folder of a training run or of an export, and the flags of `detect`."""

    def __init__(
        self,
        model_dir: Path,
        *,
        min_score: float = 0.3,
        checkpoint: Path | None = None,
        pipeline_config_path: Path | None = None,
        threads: int | None = None,
    ) -> None:
        folder, config = os.fsencode(model_dir), _encoded(pipeline_config_path)
        self._core = _core.Detector(folder, min_score, _encoded(checkpoint), config, threads)

    def detect(self, photo: Photo) -> list[Detection]:
        """Of a file, or of an RGB array of uint8 [height, width, 3]. The best is first."""
        return self.detect_all([photo])[0]

    def detect_all(self, photos: Iterable[Photo]) -> list[list[Detection]]:
        """Quicker than one by one."""
        results: list[list[Detection]] = []
        # A camera's loop fills one array again and again.
        remaining = (_for_core(photo, not isinstance(photos, list | tuple)) for photo in photos)
        while some := list(islice(remaining, _PHOTOS_AT_ONCE)):
            results += [[Detection(*row) for row in rows] for rows in self._core.detect(some)]
        return results
