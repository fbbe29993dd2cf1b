"""From a folder of labelled photos to a job."""

import os
import re
import shutil
import tomllib

import pytest
from annotated import FORMATS, WRITERS, Folder, Marked, read_records
from PIL import Image

MODELS = (
    "ssd_mobilenet_v2_fpnlite",
    "ssd_mobilenet_v2",
    "faster_rcnn_resnet50",
    "faster_rcnn_inception_resnet_v2",
)


@pytest.fixture
def data(boxwright, tmp_path):
    return Folder(boxwright, tmp_path / "data")


@pytest.fixture
def init(boxwright, tmp_path):
    """With no network, and no weights from an earlier download."""
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "XDG_CACHE_HOME": str(tmp_path / "cache")}

    def run(*flags, source="data", out="job", status=0):
        return boxwright(
            "init", source, "--out", out, "--json", *flags, cwd=tmp_path, env=offline, status=status
        )

    return run


def counts(result):
    return {one["name"]: one["images"] for one in result.json["datasets"]}


def names(path):
    return {record.name.rpartition("/")[2] for record in read_records(path)}


def setting(path, name):
    return float(re.search(rf"\b{name}: ([\d.e-]+)", (path / "pipeline.config").read_text())[1])


def draw_boxes(data, size, box, label="thing", count=4):
    """Photos with one box each."""
    photos = [Marked(f"{number}.jpg", size, [(label, *box)]) for number in range(count)]
    for number, photo in enumerate(photos):
        data.save(Image.new("RGB", size, (40 * number, 0, 0)), photo.name)
    data.annotate("voc", photos)


@pytest.mark.parametrize("form", FORMATS)
def test_it_finds_the_annotations_and_holds_some_photos_out(data, init, tmp_path, form):
    data.fill(form, 20)
    result = init()
    assert counts(result) == {"train": 17, "eval": 3}
    assert not names(tmp_path / "job/train.record") & names(tmp_path / "job/eval.record")
    assert "boxwright train job/pipeline.config --model_dir job/model" in result.stderr
    for choice in ("Model", "Starting weights", "Image size", "Anchors", "Augmentation", "Schedule"):
        reason = re.search(rf"^{choice}: (.+)", result.stderr, re.MULTILINE)[1]
        assert reason in (tmp_path / "job/pipeline.config").read_text()


def test_without_a_network_the_job_learns_from_random_weights(boxwright, data, init, tmp_path):
    data.fill("voc", 40)
    assert init("--time=5s").finding("weights-not-downloaded")["severity"] == "warning"
    # By steps and not by the clock, so that the machine's speed does not decide.
    (tmp_path / "job/boxwright.toml").unlink()
    steps = "cosine_decay_learning_rate { total_steps: 80 warmup_steps: 4 learning_rate_base: 0.006 }"
    override = (
        f"train_config {{ num_steps: 80 optimizer {{ adam_optimizer {{ learning_rate {{ {steps} }} }} }} }}"
    )
    words = ("job/pipeline.config", "--model_dir=job/model", "--json", "--config_override", override)
    metrics = boxwright("train", *words, cwd=tmp_path).json["metrics"]
    assert metrics["DetectionBoxes_Precision/mAP@.50IOU"] > 0.7


# The steps depend on this machine's speed. These times give a trial and a long run on any.
@pytest.mark.parametrize("time", ["0.01s", "1000h"])
@pytest.mark.parametrize("model", MODELS)
def test_each_model_gets_a_config_that_is_sound(data, init, tmp_path, model, time):
    data.fill("voc", 8)
    findings = init("--model", model, "--time", time).json["findings"]
    assert [one["code"] for one in findings if one["severity"] != "advice"] == ["weights-not-downloaded"]
    assert len((tmp_path / "job/pipeline.config").read_text().splitlines()) < 90


def test_the_job_trains_from_any_folder_with_the_flags_that_were_saved(boxwright, data, init, tmp_path):
    data.fill("yolo", 8)
    folder = tmp_path / 'a "job" [1]'
    init("--time=1h30m", out=folder.name)
    assert tomllib.loads((folder / "boxwright.toml").read_text())["time"] == "90m"
    (tmp_path / "train.record").write_text("Another job's.")
    words = (folder / "pipeline.config", "--model_dir=run", "--num_train_steps=2", "--json")
    result = boxwright("train", *words, cwd=tmp_path)
    assert result.json["step"] == 2
    assert "--time=90m" in result.stderr


def by_folders(data, parts):
    for part, photos in parts.items():
        for photo in photos:
            (data.path / "images" / part).mkdir(exist_ok=True)
            shutil.move(data.path / "images" / photo.name, data.path / "images" / part)
        data.annotate("yolo", photos, under=f"labels/{part}")


def by_lists(data, parts):
    data.annotate("voc", [photo for photos in parts.values() for photo in photos])
    first, *_ = parts.values()
    data.write("ImageSets/Segmentation/val.txt", first[0].stem)
    data.write(
        "ImageSets/Main/trainval.txt", "\n".join(p.stem for ps in list(parts.values())[:2] for p in ps)
    )
    for part, photos in parts.items():
        data.write(f"ImageSets/Main/{part}.txt", "\r\n".join(photo.stem for photo in photos))


def by_tables(data, parts):
    data.write("all_labels.csv", *WRITERS["csv"]([p for photos in parts.values() for p in photos]).values())
    for part, photos in parts.items():
        data.write(f"{part}_labels.csv", *WRITERS["csv"](photos).values())


def by_coco_files(data, parts):
    for part, photos in parts.items():
        data.write(f"instances_{part}.json", *WRITERS["coco"](photos).values())


@pytest.mark.parametrize("lay_out", [by_folders, by_lists, by_tables, by_coco_files])
@pytest.mark.parametrize("words", [("train", "val", "test"), ("Training", "valid2017", "TEST")])
def test_the_split_that_the_data_comes_with_is_kept(data, init, tmp_path, lay_out, words):
    photos = [data.draw(number) for number in range(12)]
    parts = dict(zip(words, (photos[:7], photos[7:10], photos[10:]), strict=True))
    lay_out(data, parts)
    init()
    for name, expected in zip(("train", "eval", "test"), parts.values(), strict=True):
        assert names(tmp_path / f"job/{name}.record") == {photo.name for photo in expected}
    assert "test.record" not in (tmp_path / "job/pipeline.config").read_text()


@pytest.mark.parametrize(
    "keys",
    [
        "train: [images/val, images/north]\nval: images/south",
        "path: elsewhere\ntrain: ../images/north/\nval: C:\\data\\images\\south\ntest: images/south",
        "train: images\nval: lists/held.txt",
    ],
)
def test_the_split_of_a_yaml_file_comes_before_the_folders_names(data, init, tmp_path, keys):
    photos = [data.draw(number) for number in range(12)]
    by_folders(data, {"north": photos[:5], "val": photos[5:8], "south": photos[8:]})
    for path in data.path.glob("labels/*/classes.txt"):
        path.unlink()
    data.write("lists/held.txt", "\n".join(f"./images/south/{photo.name}" for photo in photos[8:]))
    data.write("data.yaml", keys + "\nnames: [apple, lemon, plum]")
    assert counts(init(source="data/data.yaml")) == {"train": 8, "eval": 4}
    assert names(tmp_path / "job/eval.record") == {photo.name for photo in photos[8:]}
    data.write("data.yaml", "train: images\nval: images\nnames: [apple, lemon, plum]")
    (data.path / "images/val").rename(data.path / "images/east")
    (data.path / "labels/val").rename(data.path / "labels/east")
    assert init(out="other").finding("split-not-kept")


def test_lists_beside_the_annotations_and_a_file_for_trainval_keep_the_split(data, init):
    photos = [data.draw(number) for number in range(12)]
    by_lists(data, {"train": photos[:8], "val": photos[8:]})
    assert counts(init("--annotations=data/annotations", source="data/images")) == {"train": 8, "eval": 4}
    for folder in ("ImageSets", "annotations"):
        shutil.rmtree(data.path / folder)
    by_coco_files(data, {"train": photos[:8], "trainval": photos, "val": photos[8:]})
    assert counts(init(out="other")) == {"train": 8, "eval": 4}


def test_two_parts_are_for_training_and_scoring_unless_a_new_split_is_asked_for(data, init):
    photos = [data.draw(number) for number in range(12)]
    by_folders(data, {"train": photos[:10], "test": photos[10:]})
    assert counts(init()) == {"train": 10, "eval": 2}
    assert counts(init("--eval_fraction=0.25", out="other")) == {"train": 9, "eval": 3}


@pytest.mark.parametrize("folders", [("train", "bus"), ("test_tube", "flask")])
def test_folders_that_are_named_for_classes_are_no_split(data, init, folders):
    photos = [data.draw(number) for number in range(20)]
    by_folders(data, dict(zip(folders, (photos[:10], photos[10:]), strict=True)))
    assert counts(init()) == {"train": 17, "eval": 3}


def test_several_formats_need_a_choice_only_if_they_differ(data, init, tmp_path):
    photos = data.fill("voc", 12)
    by_tables(data, {"train": photos[:8], "test": photos[8:]})
    assert counts(init()) == {"train": 8, "eval": 4}
    data.annotate("voc", [Marked(photos[0].name, photos[0].size, [("plum", 1, 1, 20, 20)])])
    assert init(out="other", status=1).finding("annotations-ambiguous")
    assert not (tmp_path / "other").exists()
    assert counts(init("--format=voc", out="other")) == {"train": 10, "eval": 2}


def test_small_objects_get_more_pixels_as_far_as_the_time_allows(data, init, tmp_path):
    draw_boxes(data, (1200, 600), (100, 100, 130, 130))
    init("--time=100h", out="long")
    init("--time=1s", out="short")
    assert (setting(tmp_path / "long", "height"), setting(tmp_path / "long", "width")) == (480, 960)
    assert (setting(tmp_path / "short", "height"), setting(tmp_path / "short", "width")) == (128, 224)
    assert setting(tmp_path / "long", "num_steps") > 100 * setting(tmp_path / "short", "num_steps")


@pytest.mark.parametrize(
    "box",
    [(10, 10, 40, 40), (5, 5, 630, 470), (100, 20, 160, 400), (20, 200, 520, 270), (200, 200, 330, 300)],
)
def test_the_anchors_fit_the_boxes(data, init, box):
    draw_boxes(data, (640, 480), box)
    assert not [one for one in init("--time=10h").json["findings"] if one["code"].startswith("anchor")]


@pytest.mark.parametrize(
    ("label", "is_mirrored"),
    [("left hand", False), ("turnRight", False), ("leftover", True), ("bright", True)],
)
def test_photos_are_not_mirrored_if_that_would_change_their_class(data, init, tmp_path, label, is_mirrored):
    draw_boxes(data, (200, 200), (10, 10, 90, 90), label)
    init()
    assert ("random_horizontal_flip" in (tmp_path / "job/pipeline.config").read_text()) == is_mirrored


def test_large_training_photos_are_scaled_down_with_their_boxes(data, init, tmp_path):
    draw_boxes(data, (3200, 2400), (800, 600, 2400, 1800))
    init()
    for record in read_records(tmp_path / "job/train.record"):
        assert record.image.size == (*record["width"], *record["height"]) == (800, 600)
        assert record.boxes == [("thing", 0.25, 0.25, 0.75, 0.75)]
        assert record["object/area"] == [pytest.approx(400 * 300)]
    assert read_records(tmp_path / "job/eval.record")[0].image.size == (3200, 2400)


def test_bad_data_leaves_nothing_and_a_job_is_never_overwritten(data, init, tmp_path):
    data.fill("voc", 6)
    whole = (data.path / "images/fruit-1.jpg").read_bytes()
    data.write("images/fruit-1.jpg", whole[:300])
    assert "fruit-1.jpg" in init(status=1).finding("image-corrupt")["where"]
    assert not (tmp_path / "job").exists()
    data.write("images/fruit-1.jpg", whole)
    init()
    (tmp_path / "job/pipeline.config").write_text("Mine now.")
    assert init(status=1).finding("output-in-use")
    assert (tmp_path / "job/pipeline.config").read_text() == "Mine now."


def test_one_photo_is_too_few(data, init):
    data.fill("voc", 1)
    assert init(status=1).finding("split-impossible")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("bccd", {"train": 205, "eval": 87, "test": 72}),
        ("raccoon", {"train": 160, "eval": 40}),
        ("tiny_coco", {"train": 50, "eval": 50}),
        ("coco_yolo", {"train": 26, "eval": 27}),
    ],
)
def test_real_data_sets_keep_their_splits(init, shared, name, expected):
    assert counts(init(source=shared / "datasets" / name)) == expected
