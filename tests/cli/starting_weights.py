"""Models and settings for the tests of starting weights."""

import re
from pathlib import Path

from jobs import FASTER_RCNN, SSD

PEERS = Path(__file__).with_name("peers")


def ssd(extractor, multiplier=1.0, min_depth=8):
    """A small SSD of three maps."""
    maps = "fpn { max_level: 5 additional_layer_depth: 32 }" if "fpn" in extractor else "num_layers: 3"
    features = f'type: "{extractor}" depth_multiplier: {multiplier} min_depth: {min_depth} {maps}'
    return re.sub(r'type: "ssd_.*', features, SSD).replace("height: 64 width: 64", "height: 160 width: 160")


def faster_rcnn(extractor, stride=16):
    return FASTER_RCNN.replace(
        '"faster_rcnn_resnet50_keras"', f'"{extractor}" first_stage_features_stride: {stride}'
    )


def starting_from(path, kind="classification"):
    """An override."""
    return f'train_config {{ fine_tune_checkpoint: "{path}" fine_tune_checkpoint_type: "{kind}" }}'


def write_case(job, model, path, kind="classification"):
    """Makes the job's folder one that a peer can record a case in."""
    job.write(model)
    job.edit(
        "num_steps: 3", f'num_steps: 1 fine_tune_checkpoint: "{path}" fine_tune_checkpoint_type: "{kind}"'
    )
    return job
