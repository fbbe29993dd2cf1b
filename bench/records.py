"""Records of very large photos, and of very many."""

import random
import shutil
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from PIL import Image, ImageChops
from running import BOXWRIGHT, SHARED, run

BCCD_SIZE = (640, 480)


def write_labels(folder: Path, classes: int) -> Path:
    items = (f'item {{ id: {number} name: "c{number}" }}\n' for number in range(1, classes + 1))
    (folder / "label_map.pbtxt").write_text("".join(items))
    return folder / "label_map.pbtxt"


def write_records(folder: Path, size: tuple[int, int], count: int, boxes: int = 1, classes: int = 3) -> Path:
    """BCCD's photos at this width and height, with random boxes. The label map is put beside the records.

    At another size than their own they are given grain, so that the files are of a camera's size.
    """
    draws = random.Random(0)
    rows = ["filename,class,xmin,ymin,xmax,ymax"]
    (folder / "photos").mkdir()
    grain = Image.effect_noise(size, 4).convert("RGB")
    for path in sorted((SHARED / "datasets/bccd/JPEGImages").iterdir())[:count]:
        if size == BCCD_SIZE:
            shutil.copyfile(path, folder / "photos" / path.name)
        else:
            photo = ImageChops.add(Image.open(path).resize(size), grain, offset=-128)
            photo.save(folder / "photos" / path.name, quality=92)
        for _ in range(boxes):
            left, top = (draws.randrange(side // 2) for side in size)
            width, height = (draws.randint(side // 8, side // 3) for side in size)
            rows.append(f"{path.name},c{len(rows) % classes + 1},{left},{top},{left + width},{top + height}")
    (folder / "boxes.csv").write_text("\n".join(rows))
    paths = [
        "--images=photos",
        "--annotations=boxes.csv",
        f"--label_map_path={write_labels(folder, classes)}",
        "--output=one.record",
    ]
    run([BOXWRIGHT, "convert", *paths], cwd=folder)
    return folder / "one.record"


def made_apart(folder: Path, size: tuple[int, int], count: int, boxes: int = 1, classes: int = 3) -> Path:
    """The same in another process, since a child's count of memory starts at its parent's."""
    with ProcessPoolExecutor(1) as other:
        return other.submit(write_records, folder, size, count, boxes, classes).result()


def write_config(folder: Path, pattern: Path, reader_settings: str = "") -> Path:
    """SSD MobileNet V2 on these records and the label map beside them, without evaluation."""
    labels = pattern.with_name("label_map.pbtxt")
    text = (SHARED / "bench/configs/ssd_mobilenet_v2.config").read_text().partition("train_input_reader")[0]
    reader = (
        f'label_map_path: "{labels}" {reader_settings} tf_record_input_reader {{ input_path: "{pattern}" }}'
    )
    (folder / "pipeline.config").write_text(f"{text} train_input_reader {{ {reader} }}")
    return folder / "pipeline.config"


def link_shards(record: Path, count: int) -> Path:
    """The pattern of that many shards, which are all one file."""
    for shard in range(count):
        record.with_name(f"shard-{shard}").hardlink_to(record)
    return record.with_name("shard-*")
