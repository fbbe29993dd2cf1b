"""Finding objects in photos: as JSON, as text and as pictures."""

import re

import numpy as np
import pytest
from photos import IDS, draw_photo, overlap
from PIL import Image

PHOTOS = [draw_photo(number) for number in range(4)]


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "photos").mkdir()
    for photo in PHOTOS:
        photo.image.save(folder / photo.name, quality=90)
    (folder / "notes.txt").write_text("Not a photo.")
    return folder


def assert_finds_the_fruit(image, photo):
    found = {one["class"]: one for one in image["detections"][:2]}
    assert found.keys() == photo.boxes.keys()
    for name, box in photo.boxes.items():
        assert found[name]["class_id"] == IDS[name]
        assert overlap(found[name]["box"], box) > 0.5


def test_a_model_that_was_trained_with_two_classes_on_one_id_still_opens(job):
    job.train("--eval_every_n=0")
    labels = job.folder / "run/label_map.pbtxt"
    labels.write_text(labels.read_text() + 'item { id: 3 name: "damson" }')
    draw_photo(0).image.save(job.folder / "photo.png")
    assert job.detect("photo.png").json["images"]


def test_it_finds_the_objects_in_a_folder(trained, folder):
    images = trained.detect(folder).json["images"]
    assert [image["path"] for image in images] == [str(folder / photo.name) for photo in PHOTOS]
    for image, photo in zip(images, PHOTOS, strict=True):
        assert_finds_the_fruit(image, photo)


def test_min_score_cuts_the_list(trained, folder):
    def scores(least):
        (image,) = trained.detect(folder / PHOTOS[0].name, "--min_score", least).json["images"]
        return [found["score"] for found in image["detections"]]

    every = scores(0)
    assert every == sorted(every, reverse=True)
    assert scores((every[2] + every[3]) / 2) == every[:3]


def test_text_gives_boxes_in_pixels(boxwright, trained, folder):
    photo = PHOTOS[1]
    lines = boxwright(*trained.words("detect", folder / photo.name)).stdout.splitlines()
    assert lines[0] == f"{folder / photo.name}: {len(lines) - 1} found"
    name, *pixels = re.fullmatch(
        r" +\S+ (\w+) +top (\d+), left (\d+), bottom (\d+), right (\d+)", lines[1]
    ).groups()
    box = np.array(pixels, float) / ([photo.image.height, photo.image.width] * 2)
    assert overlap(box, photo.boxes[name]) > 0.5


def test_pictures_are_drawn_without_overwriting_any_photo(trained, folder):
    PHOTOS[0].image.save(folder / "fruit-0.png")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    for _ in range(2):
        images = trained.detect(folder, "--out", folder).json["images"]
        assert len({image["drawn"] for image in images}) == len(images) == 5
    assert before == {path: path.read_bytes() for path in before}
    for image in images:
        change = np.abs(np.array(Image.open(image["drawn"]), int) - np.array(Image.open(image["path"])))
        ymin, _, ymax, xmax = image["detections"][0]["box"]
        row, column = int((ymin + ymax * 3) / 4 * image["height"]), int(xmax * image["width"])
        assert change[row, column - 2 : column + 3].max() > 40


def test_a_photo_is_turned_upright_by_its_exif(trained, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    PHOTOS[1].image.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "turned.jpg", exif=exif, quality=90)
    assert_finds_the_fruit(trained.detect(tmp_path / "turned.jpg").json["images"][0], PHOTOS[1])


@pytest.mark.parametrize("padded", ["true", "false"])
def test_boxes_are_relative_to_the_photo_whatever_the_padding(trained, tmp_path, padded):
    PHOTOS[0].image.resize((60, 64)).save(tmp_path / "narrow.png")
    resizer = (
        f"keep_aspect_ratio_resizer {{ min_dimension: 64 max_dimension: 64 pad_to_max_dimension: {padded} }}"
    )
    result = trained.detect(
        tmp_path / "narrow.png", override=f"model {{ ssd {{ image_resizer {{ {resizer} }} }} }}"
    )
    assert_finds_the_fruit(result.json["images"][0], PHOTOS[0])


def test_a_bad_photo_is_an_error_and_the_rest_go_on(trained, folder):
    (folder / "cut.jpg").write_bytes((folder / PHOTOS[0].name).read_bytes()[:700])
    result = trained.detect(folder / "missing.jpg", folder, status=1)
    assert result.finding("file-not-found")["where"].endswith("missing.jpg")
    assert result.finding("image-corrupt")["where"].endswith("cut.jpg")
    assert len(result.json["images"]) == len(PHOTOS)


def test_photos_that_are_decoded_together_and_run_singly_keep_their_own_results(trained, folder):
    (folder / "fruit-1-cut.jpg").write_bytes((folder / PHOTOS[0].name).read_bytes()[:700])
    PHOTOS[2].image.resize((60, 80)).save(folder / "fruit-2-tall.png")
    resizer = "keep_aspect_ratio_resizer { min_dimension: 64 max_dimension: 96 }"
    override = f"model {{ ssd {{ image_resizer {{ {resizer} }} }} }}"
    one, four = (
        trained.detect(folder, "--min_score=0", "--threads", threads, override=override, status=1).json[
            "images"
        ]
        for threads in (1, 4)
    )
    assert len(one) == len(PHOTOS) + 1
    assert one == four


def test_no_photos_and_no_model_are_errors(trained, folder, tmp_path):
    assert trained.detect(tmp_path, status=1).finding("no-photos")
    assert trained.detect(folder, run="nowhere", status=1).finding("config-file-not-found")


def test_an_override_can_rename_the_classes(job):
    job.train()
    (job.folder / "new.pbtxt").write_text("".join(f'item {{ id: {i} name: "new{i}" }}' for i in (1, 2, 3)))
    draw_photo(0).image.save(job.folder / "a.jpg")
    result = job.detect(
        "a.jpg", "--min_score=0", override='train_input_reader { label_map_path: "new.pbtxt" }'
    )
    assert {found["class"][:3] for found in result.json["images"][0]["detections"]} == {"new"}


@pytest.mark.parametrize("threads", [2, 3, 4])
def test_photos_that_are_shared_out_among_threads_keep_their_own_detections(trained, folder, threads):
    # Three threads cannot share out four photos evenly, and so share each layer instead.
    together = trained.detect(folder, "--threads", threads).json["images"]
    for image, photo in zip(together, PHOTOS, strict=True):
        (alone,) = trained.detect(folder / photo.name, "--threads=2").json["images"]
        assert len(image["detections"]) == len(alone["detections"]) > 0
        for found, expected in zip(image["detections"], alone["detections"], strict=True):
            assert [found["score"], *found["box"]] == pytest.approx(
                [expected["score"], *expected["box"]], abs=1e-5
            )
