"""Records parity cases for EfficientDet, CenterNet and Faster R-CNN with a pyramid.

usage: further_families.py SHARED GENERATE_FLAG...     (with the original's Python)

A CenterNet's case has {mode}/{features,centers,sizes,offsets}/{stack}, and neither anchors nor targets.
EfficientNet's blocks are never dropped, since the draws would differ.
"""

import dataclasses
import functools
import sys
from pathlib import Path
from unittest import mock

sys.dont_write_bytecode = True
SHARED = Path(sys.argv[1])
sys.path.append(str(SHARED / "parity"))

import generate  # noqa: E402
import numpy as np  # noqa: E402
import tensorflow as tf  # noqa: E402
from google.protobuf import text_format  # noqa: E402
from object_detection import model_lib_v2  # noqa: E402
from object_detection.builders import optimizer_builder  # noqa: E402


@dataclasses.dataclass(frozen=True)
class Case(generate.ModelCase):
    """A zoo config, with `change` merged over it."""

    change: str = ""


def center_net(extractor, size, more=""):
    """The photos are padded."""
    change = f"""model {{ center_net {{
      num_classes: 3 feature_extractor {{ {extractor} }} {more}
      image_resizer {{ keep_aspect_ratio_resizer {{ min_dimension: {size} max_dimension: {size} }} }}
      object_center_params {{ max_box_predictions: 12 }}
    }} }}"""
    # The rest of the config is an SSD's, for its optimiser: Adam would magnify the rounding in a zero.
    return Case("ssd_mobilenet_v2_320x320_coco17_tpu-8", (size, size), change=change)


EFFICIENTDET = "ssd_efficientdet_d0_512x512_coco17_tpu-8"
CASES = {
    "efficientdet_d0": Case(EFFICIENTDET, (256, 384), anchor_scale=1.25),
    "efficientdet_b1_attention": Case(
        EFFICIENTDET,
        (192, 256),
        anchor_scale=1.25,
        change="""model { ssd {
          anchor_generator { multiscale_anchor_generator { max_level: 6 } }
          feature_extractor {
            type: "ssd_efficientnet-b1_bifpn_keras" override_base_feature_extractor_hyperparams: true
            bifpn { max_level: 6 num_iterations: 1 num_filters: 24 combine_method: "attention" }
          }
        } }""",
    ),
    "centernet_resnet_v1_50_fpn": center_net('type: "resnet_v1_50_fpn"', 128),
    "centernet_resnet_v2_50": center_net('type: "resnet_v2_50"', 128),
    "centernet_hourglass_32": center_net(
        'type: "hourglass_32" bgr_ordering: true channel_means: [104, 114, 120] channel_stds: [74, 70, 71]',
        96,
    ),
    "centernet_hourglass_104": center_net('type: "hourglass_104" channel_stds: [74, 70, 71]', 256),
    "centernet_mobilenet_v2_fpn": center_net(
        'type: "mobilenet_v2_fpn" use_separable_conv: true depth_multiplier: 0.75',
        160,
        """use_depthwise: true object_detection_task {
          task_loss_weight: 0.7 scale_head_params { num_filters: [16, 8] kernel_sizes: [5, 1] }
        }""",
    ),
    "faster_rcnn_resnet50_fpn": Case(
        "faster_rcnn_resnet50_v1_fpn_640x640_coco17_tpu-8",
        (160, 160),
        change="""model { faster_rcnn {
          first_stage_minibatch_size: 20000 first_stage_box_predictor_depth: 32
        } }""",
    ),
}


def extending(function):
    """Puts the function in the place of generate's own, which it is given first."""
    setattr(generate, function.__name__, functools.partial(function, getattr(generate, function.__name__)))


@extending
def make_config(plain, case, zoo):
    config = plain(case, zoo)
    if "center_net" in case.change:
        zoo_config = (zoo / "centernet_resnet101_v1_fpn_512x512_coco17_tpu-8.config").read_text()
        config.model.CopyFrom(text_format.Parse(zoo_config, generate.Pipeline()).model)
    return text_format.Merge(case.change, config)


@extending
def require(plain, condition, message):
    """These networks have layers that nothing reads, and biases that a batch norm takes away."""
    plain(condition or message in ("a kernel was never rescaled", "a gradient is all zero"), message)


@extending
def batch_norm_input_rms(_plain, _name):
    """What `calibrate` gives a layer with a bias."""
    return 1.0


@extending
def first_range(plain, weight, has_gamma):
    if "combine_weights" in weight.key:
        return 0.8, 1.0
    centre, spread = plain(weight, has_gamma)
    # As for the other networks, residual branches are kept quiet.
    is_loud = has_gamma and ("project_bn" in weight.variable.name or "_network/" in weight.key)
    is_norm = "/gamma/" in weight.key or "/beta/" in weight.key
    return (centre / 2, spread / 2) if is_loud and is_norm else (centre, spread)


@extending
def write_variables(plain, path, network):
    penalties = network.model.regularization_losses

    def at_least_one():
        return penalties() or [0 * tf.reduce_sum(network.weights[0].variable)]

    with mock.patch.object(network.model, "regularization_losses", at_least_one):
        plain(path, network)


@extending
def selections_are_stable(plain, network, outputs, shapes, rng):
    if "object_center" not in outputs:
        return plain(network, outputs, shapes, rng)

    def boxes(noise):
        noisy = [logits + rng.uniform(-noise, noise, logits.shape) for logits in outputs["object_center"]]
        return network.model.postprocess(outputs | {"object_center": noisy}, shapes)["detection_boxes"]

    return network.training or all(
        np.array_equal(boxes(0), boxes(generate.INFERENCE_NOISE)) for _ in range(8)
    )


@extending
def draw_boxes(plain, config, outputs, shape, index, rng):
    if "object_center" not in outputs:
        return plain(config, outputs, shape, index, rng)
    centres = rng.uniform(0.3, 0.7, (4 + index, 2))
    centres[1] = centres[0]  # Two objects in one cell.
    halves = rng.uniform(0.02, 0.3, centres.shape)
    return np.hstack([centres - halves, centres + halves])


def center_tensors(prefix, outputs):
    names = {
        "extracted_features": "features",
        "object_center": "centers",
        "box/scale": "sizes",
        "box/offset": "offsets",
    }
    return {
        f"{prefix}/{ours}/{stack}": one
        for theirs, ours in names.items()
        for stack, one in enumerate(outputs[theirs])
    }


@extending
def record_inference(plain, network, pixels, shapes):
    outputs = network.predict(pixels, shapes)
    if "object_center" not in outputs:
        return plain(network, pixels, shapes)
    found = network.model.postprocess(outputs, shapes)
    tensors = {f"detections/{name}": found[f"detection_{name}"] for name in ("boxes", "scores", "classes")}
    return tensors | {"detections/count": found["num_detections"]} | center_tensors("infer", outputs)


@extending
def record_step(plain, network, config, features, labels, seed):
    if not config.model.HasField("center_net"):
        return plain(network, config, features, labels, seed)
    model, settings = network.model, config.train_config
    step = tf.Variable(0, trainable=False, dtype=tf.int64)
    optimizer, (rate,) = optimizer_builder.build(settings.optimizer, global_step=step)
    before = [weight.variable.numpy() for weight in network.weights]
    with (
        generate.spy(model, "predict") as predictions,
        generate.spy(model_lib_v2.tf, "clip_by_global_norm") as clippings,
    ):
        losses = model_lib_v2.eager_train_step(
            model,
            features,
            labels,
            settings.unpad_groundtruth_tensors,
            optimizer,
            step,
            clip_gradients_value=settings.gradient_clipping_by_norm,
        )
    (unclipped, _), (_, global_norm) = clippings[0]
    gradients = {
        one.ref(): gradient for one, gradient in zip(model.trainable_variables, unclipped, strict=True)
    }
    after = [weight.variable.numpy() for weight in network.weights]
    tensors = center_tensors("train", predictions[0][1]) | {
        "step/learning_rate": rate(),
        "step/global_norm": global_norm,
    }
    for name, values in {
        "before": before,
        "grad": [gradients.get(weight.variable.ref(), [0]) for weight in network.weights],
        "after": after,
        "change": [new - old for new, old in zip(after, before, strict=True)],
    }.items():
        tensors |= generate.digest(name, [weight.key for weight in network.weights], values, seed)
    return tensors | {name.replace("Loss/", "loss/", 1): value for name, value in losses.items()}


tf.keras.layers.Dropout.call = lambda _layer, inputs, training=None: inputs
tf.GradientTape.gradient = functools.partialmethod(tf.GradientTape.gradient, unconnected_gradients="zero")
generate.MODEL_CASES = CASES
generate.PLAIN_CASES = {}
sys.argv[1:2] = ["--zoo", str(SHARED / "corpus/configs/zoo/tf2")]
generate.main()
