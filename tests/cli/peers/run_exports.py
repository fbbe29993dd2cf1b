"""Runs exported models in the real runtimes, and prints what they give as JSON.

usage: run_exports.py PHOTOS FOLDER...

The result is by folder and runtime, with a dictionary of outputs for each PNG file in PHOTOS.
"""

import json
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter
from PIL import Image

TFLITE_NAMES = ("detection_scores", "detection_boxes", "num_detections", "detection_classes")


def pixels(photo):
    return np.array(Image.open(photo))[None]


def plain(outputs):
    assert all(np.asarray(value).dtype == np.float32 for value in outputs.values())
    return {name: np.asarray(value).tolist() for name, value in outputs.items()}


def tensor_for(photo, spec, folder):
    if spec.dtype != tf.string:
        return tf.cast(pixels(photo), spec.dtype)
    if "tf_example" not in folder.name:
        return tf.constant([photo.read_bytes()])
    features = {"feature": {"image/encoded": {"bytes_list": {"value": [photo.read_bytes()]}}}}
    return tf.constant([tf.train.Example(features=features).SerializeToString()])


def saved_model(folder, photos):
    path = str(folder / "saved_model")
    model = tf.saved_model.load(path)
    signature = model.signatures["serving_default"]
    spec = signature.structured_input_signature[1]["input_tensor"]
    inputs = [tensor_for(photo, spec, folder) for photo in photos]
    if spec.shape[0] is None:
        # Each is the last of a batch.
        batches = [tf.concat([inputs[0] if spec.dtype == tf.string else one * 0, one], 0) for one in inputs]
        yield "batch", [plain({name: all[1:] for name, all in model(batch).items()}) for batch in batches]
    yield "called", [plain(model(one)) for one in inputs]
    yield (
        "signature",
        [plain(signature(input_tensor=inputs[0])), *(plain(signature(one)) for one in inputs[1:])],
    )
    # As TensorFlow Serving does it.
    arrays = [one.numpy() for one in inputs]
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        ports = tf.compat.v1.saved_model.load(session, ["serve"], path).signature_def["serving_default"]
        fetches = {name: port.name for name, port in ports.outputs.items()}
        served = [plain(session.run(fetches, {ports.inputs["input_tensor"].name: one})) for one in arrays]
    yield "served", served


def onnx_runtime(path, photos):
    onnx.checker.check_model(path, full_check=True)
    session = onnxruntime.InferenceSession(path)
    kind = np.uint8 if "uint8" in session.get_inputs()[0].type else np.float32
    names = [output.name for output in session.get_outputs()]
    for photo in photos:
        yield plain(dict(zip(names, session.run(None, {"input_tensor": kind(pixels(photo))}), strict=True)))


def lite_rt(path, photos):
    model = Interpreter(str(path))
    model.allocate_tensors()
    (port,) = model.get_input_details()
    for photo in photos:
        resized = tf.compat.v1.image.resize_bilinear(pixels(photo), port["shape"][1:3]).numpy()
        model.set_tensor(
            port["index"], np.uint8(resized.round()) if port["dtype"] == np.uint8 else resized / 127.5 - 1
        )
        model.invoke()
        outputs = [model.get_tensor(output["index"]) for output in model.get_output_details()]
        yield plain(dict(zip(TFLITE_NAMES, outputs, strict=True)))


def run_all(folder, photos):
    if (folder / "saved_model").exists():
        yield from saved_model(folder, photos)
    for path in sorted(folder.glob("model*.*")):
        yield path.name, list((onnx_runtime if path.suffix == ".onnx" else lite_rt)(path, photos))


if __name__ == "__main__":
    onnxruntime.disable_telemetry_events()
    all_photos = sorted(Path(sys.argv[1]).glob("*.png"))
    json.dump({folder: dict(run_all(Path(folder), all_photos)) for folder in sys.argv[2:]}, sys.stdout)
