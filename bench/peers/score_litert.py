"""Scores a TFLite file with LiteRT and pycocotools, and ends by printing mAP@.50 and mAP.

usage: score_litert.py MODEL FOLDER     (of JPEG files, each with a Pascal VOC file)
"""

import importlib
import sys
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

np, tf, lite, coco, cocoeval = map(
    importlib.import_module,
    ("numpy", "tensorflow", "ai_edge_litert.interpreter", "pycocotools.coco", "pycocotools.cocoeval"),
)


def entry(image: int, category: int, top: float, left: float, bottom: float, right: float) -> dict[str, Any]:
    box = [left, top, right - left, bottom - top]
    return {"image_id": image, "category_id": category, "bbox": box, "area": box[2] * box[3], "iscrowd": 0}


def main() -> None:
    path, folder = map(Path, sys.argv[1:])
    labels = path.with_name("labels.txt").read_text().splitlines()
    model = lite.Interpreter(str(path)).get_signature_runner()
    port = model.get_input_details()["input"]
    photos = sorted(folder.glob("*.jpg"))
    truth: list[dict[str, Any]] = []
    found = []
    for image, photo in enumerate(photos):
        for one in ElementTree.parse(photo.with_suffix(".xml")).iter("object"):
            corners = (float(one.findtext(f"bndbox/{key}", "")) for key in ("ymin", "xmin", "ymax", "xmax"))
            truth.append(
                entry(image, labels.index(one.findtext("name", "")), *corners) | {"id": len(truth) + 1}
            )
        pixels = tf.io.decode_jpeg(photo.read_bytes())
        resized = tf.compat.v1.image.resize_bilinear(pixels[None], port["shape"][1:3]).numpy()
        outputs = model(input=np.uint8(resized.round()) if port["dtype"] == np.uint8 else resized / 127.5 - 1)
        count, scores, classes, boxes = (outputs[f"output_{index}"][0] for index in range(4))
        for row in range(int(count)):
            corners = (boxes[row].clip(0, 1) * np.tile(pixels.shape[:2], 2)).tolist()
            found.append(entry(image, int(classes[row]), *corners) | {"score": float(scores[row])})
    known = coco.COCO()
    images, categories = ([{"id": index} for index in range(len(items))] for items in (photos, labels))
    known.dataset = {"info": {}, "images": images, "categories": categories, "annotations": truth}
    known.createIndex()
    scoring = cocoeval.COCOeval(known, known.loadRes(found), "bbox")
    scoring.evaluate()
    scoring.accumulate()
    scoring.summarize()
    print(f"{scoring.stats[1]:.3f} {scoring.stats[0]:.3f}")


if __name__ == "__main__":
    main()
