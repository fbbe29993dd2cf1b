"""Jobs so small that a step takes milliseconds."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

from photos import IDS, draw_examples
from programs import Program
from tf_files import latest_checkpoint, read_checkpoint, write_records

TRAIN_PHOTOS = 22
TEST_PHOTOS = 6
# What comes of so small a job.
USUAL_FINDINGS = {"steps-too-few", "eval-on-training-photos"}

_HYPERPARAMS = """
  activation: RELU_6
  regularizer { l2_regularizer { weight: 0.00004 } }
  initializer { truncated_normal_initializer { stddev: 0.03 } }
  batch_norm { decay: 0.8 scale: true }
"""

_SUPPRESSION = """
  batch_non_max_suppression {
    score_threshold: 0 iou_threshold: 0.4 max_detections_per_class: 5 max_total_detections: 10
  }
"""

SSD = f"""model {{ ssd {{
  num_classes: 3
  image_resizer {{ fixed_shape_resizer {{ height: 64 width: 64 }} }}
  feature_extractor {{
    type: "ssd_mobilenet_v2_keras" depth_multiplier: 0.25 min_depth: 16 num_layers: 3
    override_base_feature_extractor_hyperparams: true
    conv_hyperparams {{ {_HYPERPARAMS} }}
  }}
  box_predictor {{ convolutional_box_predictor {{
    use_dropout: true dropout_keep_probability: 0.95 class_prediction_bias_init: -4
    conv_hyperparams {{ {_HYPERPARAMS} }}
  }} }}
  anchor_generator {{ ssd_anchor_generator {{
    num_layers: 3 min_scale: 0.4 max_scale: 0.9 aspect_ratios: 1 reduce_boxes_in_lowest_layer: false
  }} }}
  box_coder {{ faster_rcnn_box_coder {{}} }}
  similarity_calculator {{ iou_similarity {{}} }}
  matcher {{ argmax_matcher {{ force_match_for_each_row: true }} }}
  encode_background_as_zeros: true
  normalize_loc_loss_by_codesize: true
  loss {{
    localization_loss {{ weighted_smooth_l1 {{}} }}
    classification_loss {{ weighted_sigmoid_focal {{ gamma: 2 alpha: 0.75 }} }}
  }}
  post_processing {{ score_converter: SIGMOID {_SUPPRESSION} }}
}} }}
"""

_PLAIN_HYPERPARAMS = """
  regularizer { l2_regularizer { weight: 0 } }
  initializer { truncated_normal_initializer { stddev: 0.01 } }
"""

FASTER_RCNN = f"""model {{ faster_rcnn {{
  num_classes: 3
  image_resizer {{ keep_aspect_ratio_resizer {{ min_dimension: 64 max_dimension: 80 }} }}
  feature_extractor {{ type: "faster_rcnn_resnet50_keras" }}
  first_stage_anchor_generator {{ grid_anchor_generator {{ scales: [0.1, 0.15] aspect_ratios: 1 }} }}
  first_stage_box_predictor_conv_hyperparams {{ {_PLAIN_HYPERPARAMS} }}
  first_stage_box_predictor_depth: 16
  first_stage_max_proposals: 6
  second_stage_batch_size: 4
  initial_crop_size: 4 maxpool_kernel_size: 2 maxpool_stride: 2
  second_stage_box_predictor {{ mask_rcnn_box_predictor {{
    fc_hyperparams {{ op: FC {_PLAIN_HYPERPARAMS} }}
  }} }}
  second_stage_post_processing {{ score_converter: SOFTMAX {_SUPPRESSION} }}
}} }}
"""

EFFICIENTDET = f"""model {{ ssd {{
  num_classes: 3
  add_background_class: false
  image_resizer {{ fixed_shape_resizer {{ height: 64 width: 64 }} }}
  feature_extractor {{
    type: "ssd_efficientnet-b0_bifpn_keras"
    bifpn {{ max_level: 6 num_iterations: 2 num_filters: 24 }}
    conv_hyperparams {{ force_use_bias: true {_HYPERPARAMS.replace("RELU_6", "SWISH")} }}
  }}
  box_predictor {{ weight_shared_convolutional_box_predictor {{
    depth: 24 num_layers_before_predictor: 1 kernel_size: 3 use_depthwise: true class_prediction_bias_init: -4
    conv_hyperparams {{ force_use_bias: true {_HYPERPARAMS.replace("RELU_6", "SWISH")} }}
  }} }}
  anchor_generator {{ multiscale_anchor_generator {{ max_level: 6 anchor_scale: 2 aspect_ratios: 1 }} }}
{SSD[SSD.index("  box_coder") :]}"""


def center_net(extractor="hourglass_10", side=64):
    heads = "{ num_filters: 32 kernel_sizes: 3 }"
    return f"""model {{ center_net {{
  num_classes: 3
  image_resizer {{ fixed_shape_resizer {{ height: {side} width: {side} }} }}
  feature_extractor {{
    type: "{extractor}" bgr_ordering: true channel_means: [104, 114, 120] channel_stds: [74, 70, 71]
  }}
  object_detection_task {{
    localization_loss {{ l1_localization_loss {{}} }} scale_head_params {heads} offset_head_params {heads}
  }}
  object_center_params {{
    classification_loss {{ penalty_reduced_logistic_focal_loss {{ alpha: 2 beta: 4 }} }}
    max_box_predictions: 10 center_head_params {heads}
  }}
}} }}
"""


FASTER_RCNN_FPN = (
    FASTER_RCNN.replace('resnet50_keras"', f'resnet50_fpn_keras" conv_hyperparams {{ {_HYPERPARAMS} }}')
    .replace("max_dimension: 80", "max_dimension: 80 pad_to_max_dimension: true")
    .replace(
        "grid_anchor_generator { scales: [0.1, 0.15]",
        "multiscale_anchor_generator { min_level: 2 max_level: 6 normalize_coordinates: false",
    )
)


def unusual(findings):
    return [finding for finding in findings if finding["code"] not in USUAL_FINDINGS]


def optimizer(kind="momentum", rate=0.02, settings=""):
    """An override that chooses the optimiser."""
    return f"""train_config {{ optimizer {{
      {kind}_optimizer {{ learning_rate {{ constant_learning_rate {{ learning_rate: {rate} }} }} }}
      {settings}
    }} }}
    """


def reduced(config, side=64):
    """The text of another's config, with a Job's files for its paths, and with small sizes."""
    text = re.sub(r"(?m)^\s*#.*", "", config.read_text())
    two_stages = "first_stage_" in text
    halves_often = re.search("bifpn|hourglass", text)
    side = math.ceil(side / 128) * 128 if halves_often else side
    if "hourglass" in text:
        # Batch norms over the two values of a 1x1 map make the gradient overflow.
        side = max(side, 256)
    values = {
        "input_path": '"test.record"',
        "label_map_path": '"labels.pbtxt"',
        "fine_tune_checkpoint": '""',
        "batch_size": 1 if two_stages else 2,
        "sample_1_of_n_examples": 1,
        "height|min_dimension": side,
        "width|max_dimension": side + (0 if halves_often else 16 if "pad_to_multiple: 32" in text else 32),
    }
    for names, value in values.items():
        text = re.sub(rf"""\b({names})\s*:\s*("[^"]*"|'[^']*'|\d+)""", rf"\1: {value}", text)
    few_proposals = "\nmodel { faster_rcnn { first_stage_max_proposals: 2 second_stage_batch_size: 2 } }"
    return text + few_proposals if two_stages else text


_TRAINING = """
train_config {
  batch_size: 4
  num_steps: 3
  data_augmentation_options { random_horizontal_flip {} }
  data_augmentation_options { random_crop_image { min_area: 0.7 random_coef: 0.5 } }
  optimizer { use_moving_average: false }
}
train_input_reader { label_map_path: "labels.pbtxt" tf_record_input_reader { input_path: "train.record" } }
eval_input_reader { label_map_path: "labels.pbtxt" tf_record_input_reader { input_path: "test.record" } }
"""


@dataclass
class Job:
    """A folder of records, a label map and a config. The commands run in it, with --json."""

    boxwright: Program
    folder: Path

    @property
    def config(self):
        return self.folder / "pipeline.config"

    def write(self, model=SSD):
        self.folder.mkdir(exist_ok=True)
        self.config.write_text(model + _TRAINING + optimizer())
        items = (f'item {{ id: {number} name: "{name}" }}\n' for name, number in IDS.items())
        (self.folder / "labels.pbtxt").write_text("".join(items))
        examples = draw_examples(TRAIN_PHOTOS)
        write_records(self.folder / "train.record", examples)
        write_records(self.folder / "test.record", examples[:TEST_PHOTOS])
        return self

    def edit(self, old, new):
        text = self.config.read_text()
        assert old in text
        self.config.write_text(text.replace(old, new))

    def words(self, command, *flags, run="run", override=""):
        """`run` names the model folder."""
        config = [] if command == "detect" else [self.config]
        return [command, *config, "--model_dir", self.folder / run, "--config_override", override, *flags]

    def command(self, command, *flags, run="run", override="", **options):
        words = self.words(command, "--json", *flags, run=run, override=override)
        return self.boxwright(*words, cwd=self.folder, **options)

    def train(self, *flags, **options):
        return self.command("train", *flags, **options)

    def evaluate(self, *flags, **options):
        return self.command("eval", *flags, **options)

    def detect(self, *flags, **options):
        return self.command("detect", *flags, **options)

    def start(self, command, *flags, run="run", override="", **options):
        words = self.words(command, "--json", *flags, run=run, override=override)
        return self.boxwright.start(*words, cwd=self.folder, **options)

    def saved(self, run="run"):
        """The tensors of the latest checkpoint."""
        return read_checkpoint(latest_checkpoint(self.folder / run))

    def first_saved(self, run="run"):
        return read_checkpoint(self.folder / run / "ckpt-1")
