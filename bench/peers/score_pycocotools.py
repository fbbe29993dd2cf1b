"""Times pycocotools on a file that scoring_driver.cc wrote. Reading and indexing it are not timed."""

# mypy: disable-error-code="import-not-found, import-untyped"
import contextlib
import json
import sys
import time
from pathlib import Path
from typing import Any

from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval


def indexed(annotations: list[dict[str, Any]], everything: list[dict[str, Any]]) -> Any:
    coco = COCO()
    coco.dataset = {"annotations": annotations}
    for name, key in (("images", "image_id"), ("categories", "category_id")):
        coco.dataset[name] = [{"id": number} for number in sorted({one[key] for one in everything})]
    coco.createIndex()
    return coco


def annotation(number: int, line: str) -> dict[str, Any]:
    photo, category, score, is_crowd, *box = map(float, line.split())
    return {
        "id": number,
        "image_id": int(photo),
        "category_id": int(category),
        "score": score,
        "iscrowd": int(is_crowd),
        "bbox": box,
        "area": box[2] * box[3],
    }


def main() -> None:
    lines = Path(sys.argv[1]).read_text().splitlines()
    boxes = [annotation(number, line) for number, line in enumerate(lines, 1)]
    with contextlib.redirect_stdout(sys.stderr):
        objects = indexed([box for box in boxes if box["score"] == -1], boxes)
        detections = indexed([box for box in boxes if box["score"] != -1], boxes)
        evaluation = COCOeval(objects, detections, "bbox")
        start = time.perf_counter()
        evaluation.evaluate()
        evaluation.accumulate()
        seconds = time.perf_counter() - start
        evaluation.summarize()
    print(json.dumps({"seconds": seconds, "figures": evaluation.stats.tolist()}))


if __name__ == "__main__":
    main()
