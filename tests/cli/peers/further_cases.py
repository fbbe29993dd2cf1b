"""Records parity cases for settings that those in shared/parity leave out.

usage: further_cases.py SHARED GENERATE_FLAG...     (with the original's Python)
"""

import dataclasses
import sys
from pathlib import Path

sys.dont_write_bytecode = True
SHARED = Path(sys.argv[1])
sys.path.append(str(SHARED / "parity"))

import generate  # noqa: E402
from google.protobuf import text_format  # noqa: E402


@dataclasses.dataclass(frozen=True)
class Variant(generate.ModelCase):
    """A zoo config, with `change` merged over its detector."""

    change: str = ""


SSD = "ssd_mobilenet_v2_320x320_coco17_tpu-8"
V1_FPN = "ssd_mobilenet_v1_fpn_640x640_coco17_tpu-8"
# At a small size no object matches an anchor of level 7, and a case must have a gradient for every variable.
TO_LEVEL_6 = """feature_extractor { fpn { max_level: 6 } }
    anchor_generator { multiscale_anchor_generator { max_level: 6 anchor_scale: 1.25 } }
"""
THIN_HEADS = """box_predictor {
    weight_shared_convolutional_box_predictor { depth: 32 num_layers_before_predictor: 2 }
}"""
THIN = {"depth_multiplier": 0.25}

VARIANTS = {
    "ssd_hard_mining": Variant(
        SSD,
        (150, 150),
        **THIN,
        change="""encode_background_as_zeros: false
        loss {
          classification_loss { weighted_sigmoid {} }
          hard_example_miner {
            num_hard_examples: 3000 iou_threshold: 0.99 loss_type: CLASSIFICATION
            max_negatives_per_positive: 3 min_negatives_per_image: 3
          }
        }""",
    ),
    "faster_rcnn_hard_mining": Variant(
        "faster_rcnn_resnet50_v1_640x640_coco17_tpu-8",
        (110, 110),
        # The original mines the first image of a batch and drops the others' losses. We mine them all.
        raw_sizes=((131, 197),),
        change="""initial_crop_size: 6
        hard_example_miner { num_hard_examples: 6 iou_threshold: 0.7 loss_type: BOTH }""",
    ),
    "ssd_mobilenet_v1": Variant(
        SSD, (150, 150), depth_multiplier=0.5, change='feature_extractor { type: "ssd_mobilenet_v1_keras" }'
    ),
    "ssd_mobilenet_v1_fpn": Variant(V1_FPN, (160, 160), depth_multiplier=0.5, change=TO_LEVEL_6 + THIN_HEADS),
    "ssd_mobilenet_v1_fpn_depthwise": Variant(
        V1_FPN,
        (160, 160),
        depth_multiplier=0.5,
        change=TO_LEVEL_6
        + THIN_HEADS
        + """feature_extractor { use_depthwise: true use_explicit_padding: true }
        box_predictor { weight_shared_convolutional_box_predictor {
          use_depthwise: true
          apply_conv_hyperparams_to_heads: true apply_conv_hyperparams_pointwise: true
        } }""",
    ),
    "ssdlite_explicit_padding": Variant(
        SSD,
        (150, 160),
        **THIN,
        change="""feature_extractor { use_depthwise: true use_explicit_padding: true }
        box_predictor { convolutional_box_predictor {
          use_depthwise: true kernel_size: 3 num_layers_before_predictor: 1 min_depth: 16 max_depth: 32
        } }""",
    ),
    "ssd_resnet101_v1_fpn": Variant(
        "ssd_resnet101_v1_fpn_640x640_coco17_tpu-8",
        (160, 160),
        **THIN,
        # Here the original always builds levels 3 to 7. Without towers, no variable lacks a gradient.
        change="""box_predictor {
          weight_shared_convolutional_box_predictor { num_layers_before_predictor: 0 }
        }""",
    ),
}


def make_config(case, zoo, make_plain_config=generate.make_config):
    config = make_plain_config(case, zoo)
    if isinstance(case, Variant):
        text_format.Merge(case.change, getattr(config.model, config.model.WhichOneof("model")))
    return config


def batch_norm_input_rms(name, of_v2_layer=generate.batch_norm_input_rms):
    """The smallest maps need the same steadying under V1's names."""
    return of_v2_layer(name.replace("Conv2d_13_pointwise", "layer_19"))


generate.batch_norm_input_rms = batch_norm_input_rms
generate.MODEL_CASES.update(VARIANTS)
generate.make_config = make_config
sys.argv[1:2] = ["--zoo", str(SHARED / "corpus/configs/zoo/tf2")]
generate.main()
