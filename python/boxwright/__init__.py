"""Trains, scores, exports and runs object detectors. See docs/library.md."""

from boxwright import _core
from boxwright._commands import check, convert, evaluate, export, init, plan, train
from boxwright._detector import Detection, Detector
from boxwright._results import DataSet, DataSets, Error, Evaluation, Export, Finding, NewJob, Plan, Training

__version__ = _core.version()
__all__ = [
    "DataSet",
    "DataSets",
    "Detection",
    "Detector",
    "Error",
    "Evaluation",
    "Export",
    "Finding",
    "NewJob",
    "Plan",
    "Training",
    "check",
    "convert",
    "evaluate",
    "export",
    "init",
    "plan",
    "train",
]
