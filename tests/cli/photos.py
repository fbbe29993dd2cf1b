"""Labelled photos of fruit, drawn from a number."""

import io
import random
from dataclasses import dataclass

from PIL import Image, ImageDraw

COLOURS = {"apple": (220, 30, 30), "lemon": (240, 230, 40), "plum": (70, 30, 200)}
IDS = {name: number for number, name in enumerate(COLOURS, start=1)}
CORNERS = ("ymin", "xmin", "ymax", "xmax")


@dataclass
class Photo:
    name: str
    image: Image.Image
    boxes: dict[str, tuple[float, ...]]  # By class, in 0..1.

    def example(self):
        encoded = io.BytesIO()
        self.image.save(encoded, "JPEG", quality=90)
        return {
            "image/encoded": [encoded.getvalue()],
            "image/format": [b"jpeg"],
            "image/filename": [self.name.encode()],
            "image/source_id": [self.name.encode()],
            "image/width": [self.image.width],
            "image/height": [self.image.height],
            "image/object/class/text": [name.encode() for name in self.boxes],
            "image/object/class/label": [IDS[name] for name in self.boxes],
        } | {
            f"image/object/bbox/{corner}": [box[index] for box in self.boxes.values()]
            for index, corner in enumerate(CORNERS)
        }


def draw_photo(number):
    """Two fruits of different kinds, side by side. Odd numbers give flat photos, even ones upright."""
    draws = random.Random(number)
    width, height = (120, 96) if number % 2 else (100, 112)
    image = Image.new("RGB", (width, height), (60, 110 + number % 50, 90))
    boxes = {}
    for slot, name in enumerate(draws.sample(list(COLOURS), 2)):
        left, top = slot * width // 2 + draws.randint(1, 5), draws.randint(2, 44)
        right, bottom = left + draws.randint(36, 44), top + draws.randint(38, 50)
        ImageDraw.Draw(image).ellipse((left, top, right - 1, bottom - 1), fill=COLOURS[name])
        boxes[name] = (top / height, left / width, bottom / height, right / width)
    return Photo(f"fruit-{number}.jpg", image, boxes)


def draw_examples(count):
    return [draw_photo(number).example() for number in range(count)]


def overlap(a, b):
    """Intersection over union."""

    def area(ymin, xmin, ymax, xmax):
        return max(ymax - ymin, 0) * max(xmax - xmin, 0)

    shared = area(*map(max, a[:2], b[:2]), *map(min, a[2:], b[2:]))
    return shared / (area(*a) + area(*b) - shared)
