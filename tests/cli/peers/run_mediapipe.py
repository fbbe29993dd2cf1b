"""Prints as JSON what MediaPipe's object detector finds in a photo, with each of the TFLite files.

usage: run_mediapipe.py PHOTO MODEL...
"""

import json
import sys

import mediapipe
from mediapipe.tasks.python import BaseOptions, vision


def detect(model, photo):
    options = vision.ObjectDetectorOptions(BaseOptions(model_asset_path=model), score_threshold=0.3)
    with vision.ObjectDetector.create_from_options(options) as detector:
        for found in detector.detect(photo).detections:
            box, (best, *_) = found.bounding_box, found.categories
            top, left = box.origin_y / photo.height, box.origin_x / photo.width
            corners = [top, left, top + box.height / photo.height, left + box.width / photo.width]
            yield {"class": best.category_name, "score": best.score, "box": corners}


if __name__ == "__main__":
    image = mediapipe.Image.create_from_file(sys.argv[1])
    json.dump([list(detect(model, image)) for model in sys.argv[2:]], sys.stdout)
