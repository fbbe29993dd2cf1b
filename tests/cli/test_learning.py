"""Real training runs on real photos. Each takes some minutes."""

import csv
import re
from itertools import groupby, islice

import pytest
from jobs import reduced
from photos import CORNERS
from starting_weights import PEERS, starting_from
from tf_files import write_records

pytestmark = pytest.mark.slow

MAP_50 = "DetectionBoxes_Precision/mAP@.50IOU"
HOUR = 3600


@pytest.fixture
def learn(boxwright, shared, tmp_path):
    """Trains a config of the benchmark or the zoo, with some values replaced. Gives mAP@.50."""

    def run(name, folder, weights=None, override="", **values):
        if name.startswith("zoo/"):
            text = reduced(shared / f"corpus/configs/{name}.config", values.pop("side"))
            text = text.replace("test.record", "train.record", 1).replace("labels.pbtxt", "label_map.pbtxt")
        else:
            text = (shared / "bench/configs" / f"{name}.config").read_text()
        for field, value in values.items():
            text, count = re.subn(rf"\b{field}: \S+", f"{field}: {value}", text)
            assert count, field
        if weights:
            override += starting_from(f"hf://{weights}")
        config = tmp_path / "pipeline.config"
        config.write_text(text)
        flags = ["--model_dir", tmp_path / "run", "--config_override", override, "--json"]
        score = boxwright("train", config, *flags, cwd=folder, timeout=HOUR).json["metrics"][MAP_50]
        print(f"mAP@.50 is {score:.3f}")
        return score

    return run


def schedule(steps, rate):
    return {
        "num_steps": steps,
        "total_steps": steps,
        "warmup_steps": steps // 10,
        "learning_rate_base": rate,
        "warmup_learning_rate": rate / 10,
    }


def raccoons(shared, split):
    folder = shared / "datasets/raccoon"
    with (folder / "data" / f"{split}_labels.csv").open() as file:
        rows = list(csv.DictReader(file))
    for name, group in groupby(rows, lambda row: row["filename"]):
        boxes = list(group)
        yield {
            "image/encoded": [(folder / "images" / name).read_bytes()],
            "image/object/class/text": [b"raccoon"] * len(boxes),
        } | {
            f"image/object/bbox/{corner}": [
                int(box[corner]) / int(box["height" if corner[0] == "y" else "width"]) for box in boxes
            ]
            for corner in CORNERS
        }


def write_raccoons(folder, train, test):
    write_records(folder / "train.record", train)
    write_records(folder / "test.record", test)
    (folder / "label_map.pbtxt").write_text('item { id: 1 name: "raccoon" }')
    return folder


def test_ssd_learns_blood_cells_from_nothing(learn, shared):
    assert learn("learn_bccd", shared / "bench/data") >= 0.68


def test_fpnlite_learns_blood_cells(learn, shared):
    score = learn(
        "ssd_mobilenet_v2_fpnlite",
        shared / "bench/data",
        "timm/mobilenetv2_100.ra_in1k",
        batch_size=8,
        decay=0.9,
        anchor_scale=3,
        **schedule(400, 0.06),
    )
    assert score >= 0.80


def test_faster_rcnn_learns_raccoons(learn, shared, tmp_path):
    score = learn(
        "faster_rcnn_resnet50",
        write_raccoons(tmp_path, raccoons(shared, "train"), raccoons(shared, "test")),
        "timm/resnet50.tv_in1k",
        "model { faster_rcnn { second_stage_batch_size: 16 } }train_config { gradient_clipping_by_norm: 10 }",
        num_classes=1,
        batch_norm_trainable="false",
        min_dimension=224,
        max_dimension=224,
        first_stage_max_proposals=40,
        **schedule(300, 0.003),
    )
    assert score >= 0.70


def adam(steps, rate):
    return f"""train_config {{ num_steps: {steps} optimizer {{ use_moving_average: false adam_optimizer {{
      learning_rate {{ cosine_decay_learning_rate {{
        learning_rate_base: {rate} total_steps: {steps}
        warmup_learning_rate: {rate / 10} warmup_steps: {steps // 10}
      }} }}
    }} }} }}"""


def test_faster_rcnn_with_a_pyramid_learns_raccoons(learn, shared, tmp_path):
    score = learn(
        "zoo/tf2/faster_rcnn_resnet50_v1_fpn_640x640_coco17_tpu-8",
        write_raccoons(tmp_path, raccoons(shared, "train"), raccoons(shared, "test")),
        "timm/resnet50.tv_in1k",
        adam(400, 1e-4),
        side=160,
        num_classes=1,
        batch_size=2,
        batch_norm_trainable="false",
        first_stage_max_proposals=60,
        second_stage_batch_size=24,
    )
    assert score >= 0.70


def test_efficientdet_learns_blood_cells(learn, shared):
    score = learn(
        "zoo/tf2/ssd_efficientdet_d0_512x512_coco17_tpu-8",
        shared / "bench/data",
        "timm/tf_efficientnet_b0.ns_jft_in1k",
        adam(600, 3e-3),
        side=256,
        num_classes=3,
        batch_size=4,
        output_size=256,
        scale_min=0.8,
        scale_max=1.2,
        anchor_scale=3,
        decay=0.9,
    )
    assert score >= 0.65


def test_center_net_learns_blood_cells(learn, shared):
    score = learn(
        "zoo/tf2/centernet_resnet101_v1_fpn_512x512_coco17_tpu-8",
        shared / "bench/data",
        override=adam(500, 3e-3) + "model { center_net { use_depthwise: true } }",
        side=256,
        # Its batch norms alone keep up with so short a run.
        type='"hourglass_20"',
        num_classes=3,
        batch_size=4,
    )
    assert score >= 0.65


def test_inception_resnet_learns_a_few_photos_by_heart(learn, shared, tmp_path):
    photos = list(islice(raccoons(shared, "train"), 4))
    score = learn(
        "faster_rcnn_inception_resnet_v2",
        write_raccoons(tmp_path, photos, photos),
        "timm/inception_resnet_v2.tf_in1k",
        # Most anchors are larger than these photos, and would otherwise never be trained.
        "model { faster_rcnn { second_stage_batch_size: 12 clip_anchors_to_image: true } }" + adam(500, 2e-4),
        num_classes=1,
        height=160,
        width=160,
        initial_crop_size=7,
        first_stage_max_proposals=60,
    )
    assert score >= 0.95


@pytest.mark.parametrize(
    ("name", "depth"), [("ssdlite_mobilenet_v3_small_320x320_coco", 1), ("ssd_inception_v2_pets", 0.5)]
)
def test_an_ssd_of_tensorflow_1_learns_blood_cells_from_nothing(learn, shared, name, depth):
    score = learn(
        f"zoo/tf1/{name}",
        shared / "bench/data",
        override=adam(500, 3e-3),
        side=256,
        num_classes=3,
        batch_size=8,
        depth_multiplier=depth,
        min_scale=0.1,
        max_scale=0.6,
        decay=0.9,
    )
    assert score >= 0.6


def test_faster_rcnn_inception_v2_learns_a_few_photos_by_heart(learn, tf_python, shared, tmp_path):
    """Its frozen batch norms need statistics, so it starts from the backbone of a briefly trained SSD."""
    photos = list(islice(raccoons(shared, "train"), 4))
    data, small = write_raccoons(tmp_path, photos, photos), {"side": 160, "num_classes": 1}
    learn("zoo/tf1/ssd_inception_v2_pets", data, override=adam(60, 1e-3), batch_size=4, decay=0.9, **small)
    tf_python(PEERS / "split_inception.py", (tmp_path / "run").rename(tmp_path / "ssd"), tmp_path / "start")
    model = """model { faster_rcnn {
      first_stage_max_proposals: 60 second_stage_batch_size: 12 initial_crop_size: 6
      clip_anchors_to_image: true
    } }"""
    override = model + starting_from(tmp_path / "start") + adam(500, 2e-4)
    assert learn("zoo/tf1/faster_rcnn_inception_v2_pets", data, override=override, **small) >= 0.85
