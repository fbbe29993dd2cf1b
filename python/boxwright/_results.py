"""What the commands give: the main keys of their JSON, all of which docs/commands.md lists."""

import json
from typing import Literal, NotRequired, TypedDict


class Finding(TypedDict):
    severity: Literal["error", "warning", "advice"]
    code: str
    where: str
    message: str
    fix: str


class Error(Exception):
    """A command failed. `findings` has its errors, and its warnings and advice too."""

    def __init__(self, message: str, document: str) -> None:
        super().__init__(message, document)
        self.findings: list[Finding] = json.loads(document)["findings"]

    def __str__(self) -> str:
        return str(self.args[0])


class DataSet(TypedDict):
    name: str
    images: int
    boxes: int
    boxes_per_class: dict[str, int]


class DataSets(TypedDict):
    datasets: list[DataSet]
    findings: list[Finding]


class NewJob(DataSets):
    config: str


class Plan(TypedDict):
    peak_memory_mib: int
    micro_batch: int
    seconds_per_step: float
    steps: int | None
    total_seconds: float | None
    findings: list[Finding]


class Best(TypedDict):
    step: int
    tag: str
    score: float


class Training(TypedDict):
    step: int
    total_loss: float | None
    images_per_second: float | None
    checkpoint: str
    metrics: dict[str, float | None]
    best: Best | None
    findings: NotRequired[list[Finding]]  # Only at the end.


class Evaluation(TypedDict):
    step: int
    checkpoint: str
    photos: int
    metrics: dict[str, float | None]
    per_class: list[dict[str, str | float | None]]
    findings: list[Finding]


class Export(TypedDict):
    files: list[str]
    findings: list[Finding]
