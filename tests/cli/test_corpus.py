"""Other people's configs train and score, with their paths replaced and their sizes reduced."""

import re
import shutil

import pytest
from conftest import SHARED
from jobs import reduced
from photos import draw_examples
from tf_files import write_records

pytestmark = pytest.mark.slow

CONFIGS = SHARED / "corpus/configs"
# tests/cli/test_families.py has these.
OTHER_TASKS = re.compile("mask_rcnn_(resnet|inception)|kpts|deepmac")
# The original rejects them too.
FAULTY = {
    "users/corals-faster_rcnn_resnet101-2.config": "use_moving_averages",
    "users/corals-ssd_resnet50_v1_fpn.config": "has 6 levels",
    "users/road_cracks-faster_rcnn_resnet50_keras.config": "above learning_rate_base",
    "users/fruit_fork-prob_two_stage_efficientdet_d0_bifpn_keras.config": "config-unknown-field",
    "users/fruit_fork-ssd_efficientnet_b0_bifpn_keras.config": "config-unknown-",
    "users/fruit_fork-ssd_efficientnet_b0_bifpn_keras-2.config": "HSWISH",
    "users/hands-ssd_efficientnet_custom.config": "ssd_efficientnet-custom",
}
# What a config's name has, and what its refusal names.
NOT_BUILT = {
    "context_rcnn": "context_config",
    "rfcn": "rfcn_box_predictor",
    "_ppn": "ssd_mobilenet_v1_ppn",
    "_nas": "faster_rcnn_nas",
    **{
        name: name
        for name in (
            "embedded_ssd",
            "inception_v3",
            "mnasfpn",
            "spaghettinet",
            "mobiledet",
            "mobilenet_edgetpu",
        )
    },
}
NAMES = [
    str(path.relative_to(CONFIGS))
    for path in sorted(CONFIGS.rglob("*.config"))
    if not OTHER_TASKS.search(path.name)
]
REFUSED = {name: cause for name in NAMES for mark, cause in NOT_BUILT.items() if mark in name} | FAULTY
TRAINED = [name for name in NAMES if name not in REFUSED]


@pytest.mark.parametrize(("name", "cause"), REFUSED.items())
def test_a_faulty_config_or_another_model_is_refused_by_name(job, shared, name, cause):
    job.config.write_text(reduced(CONFIGS / name))
    assert cause in job.train(status=1).stderr


def test_nine_tenths_of_users_configs_train_and_all_of_the_tf2_zoos(shared):
    users = [name for name in NAMES if name.startswith("users/") and name not in FAULTY]
    assert len(set(users) & set(TRAINED)) >= 0.9 * len(users) > 50
    assert not [name for name in REFUSED if name.startswith(("zoo/tf2", "zoo/downloads"))]


@pytest.mark.parametrize("name", TRAINED)
def test_it_trains_two_steps_and_scores_two_photos(job, name):
    job.config.write_text(reduced(CONFIGS / name))
    write_records(job.folder / "test.record", draw_examples(2))
    try:
        # Some have fewer classes than the photos.
        result = job.train("--num_train_steps=2", "--allow=class-out-of-range")
    finally:
        # Together the checkpoints would take tens of gigabytes.
        shutil.rmtree(job.folder / "run", ignore_errors=True)
    assert result.json["step"] == 2
    assert result.json["total_loss"] > 0
    # Each input_path gives the two photos.
    assert re.search(r"Step 2, on \d*[02468] photos: mAP", result.stderr)
    assert result.json["metrics"]["Loss/total_loss"] or result.finding("eval-not-finite")
