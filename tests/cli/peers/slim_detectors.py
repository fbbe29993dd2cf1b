"""Records what the original's TensorFlow 1 detectors compute, as cases for boxwright-parity.

usage: slim_detectors.py FOLDER     (with the original's Python, and slim's `nets` on PYTHONPATH)

Each subfolder holds a pipeline.config, and gains the checkpoint that the config names, of random weights.
"""

import json
import struct
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow.python.framework import ops
from tf_keras.src.legacy_tf_layers import normalization

# The original chooses its extractors when it is imported.
tf.disable_v2_behavior()
# This matcher needs tf.contrib, which is gone.
sys.modules["object_detection.matchers.bipartite_matcher"] = mock.MagicMock()
# TensorFlow and slim look for these where they no longer are.
sys.modules["tf_keras.legacy_tf_layers.normalization"] = normalization
ops.Tensor = tf.Tensor
np.int = int

from google.protobuf import text_format  # noqa: E402
from object_detection.builders import model_builder  # noqa: E402
from object_detection.protos import pipeline_pb2  # noqa: E402


def random_values(variable, is_saved, rng):
    """Sizes that keep the image alive to the last layer."""
    shape, role = variable.shape.as_list(), variable.op.name.rsplit("/")[-1]
    if role == "gamma" and not is_saved:
        return np.ones(shape)
    if role in ("gamma", "moving_variance"):
        return rng.uniform(0.5, 1.5, shape)
    if len(shape) == 1:
        return rng.normal(0, 0.2, shape)
    inputs = np.prod(shape[:2] if role == "depthwise_weights" else shape[:-1])
    return rng.standard_normal(shape, np.float32) * np.sqrt(
        (0.5 if "/project/" in variable.name else 2) / inputs
    )


def write_safetensors(path, tensors):
    header, data = {}, b""
    for name, array in tensors.items():
        offsets = [len(data), len(data) + 4 * array.size]
        header[name] = {"dtype": "F32", "shape": array.shape, "data_offsets": offsets}
        data += array.astype("<f4").tobytes()
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + data)


def faster_rcnn_outputs(model, image, shapes, with_heads):
    # Boxes of our own, since random weights propose none worth cropping.
    height, width = image.shape.as_list()[1:3]
    boxes = tf.constant([[[0.1, 0.2, 0.6, 0.9], [0.3, 0.05, 0.95, 0.5]]])
    first = model._predict_first_stage(image)
    second = model._box_prediction(first["rpn_features_to_crop"], boxes, first["image_shape"], shapes)
    outputs = {
        "infer/features/0": first["rpn_features_to_crop"][0],
        "fed/proposals": boxes * [height, width, height, width],
        "infer/spatial_mean": tf.reduce_mean(second["box_classifier_features"], [1, 2]),
    }
    heads = {
        "infer/rpn_box_encodings": first["rpn_box_encodings"],
        "infer/rpn_logits": first["rpn_objectness_predictions_with_background"],
        "infer/box_encodings": second["refined_box_encodings"],
        "infer/class_logits": second["class_predictions_with_background"],
    }
    return outputs | heads if with_heads else outputs


def ssd_outputs(model, image, shapes, with_heads):
    predictions = model.predict(image, shapes)
    maps = [(f"infer/features/{n}", level) for n, level in enumerate(predictions["feature_maps"])]
    if not with_heads:
        return dict(maps[:2])
    return dict(maps) | {
        "infer/box_encodings": predictions["box_encodings"],
        "infer/class_logits": predictions["class_predictions_with_background"],
    }


def record(folder, rng):
    config = text_format.Merge(
        (folder / "pipeline.config").read_text(), pipeline_pb2.TrainEvalPipelineConfig()
    )
    kind = config.model.WhichOneof("model")
    size = getattr(config.model, kind).image_resizer.fixed_shape_resizer
    pixels = tf.constant(rng.uniform(0, 255, (1, size.height, size.width, 3)), tf.float32)
    model = model_builder.build(config.model, is_training=False)
    is_detector = config.train_config.fine_tune_checkpoint_type == "full"
    outputs = (ssd_outputs if kind == "ssd" else faster_rcnn_outputs)(
        model, *model.preprocess(pixels), is_detector
    )

    variables = tf.global_variables()
    # A classifier has no neck, but one that is there does no harm.
    saved = variables if is_detector else model.restore_map("classification")
    if not is_detector and "InceptionV2" in variables[0].name:
        saved = {
            name: variable for name, variable in saved.items() if not name.endswith("gamma")
        }  # As published.
    # Slim's own ResNets and Inception-ResNet were published in the first format, of one file.
    saver = tf.train.Saver(saved, write_version=1 if kind != "ssd" and not is_detector else 2)
    with tf.Session() as session:
        names = {variable.name for variable in (saved if is_detector else saved.values())}
        values = {
            variable.initializer.inputs[1]: random_values(variable, variable.name in names, rng)
            for variable in variables
        }
        session.run([variable.initializer for variable in variables], values)
        saver.save(session, str(folder / config.train_config.fine_tune_checkpoint), write_meta_graph=False)
        write_safetensors(folder / "expected.safetensors", session.run(outputs | {"pixels": pixels}))


for case in sorted(Path(sys.argv[1]).iterdir()):
    with tf.Graph().as_default():
        record(case, np.random.default_rng(1))
