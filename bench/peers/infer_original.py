"""The original's speed at evaluating and detecting. bench/inference.py runs it with the original's Python.

Evaluation is the original's own loop, with its losses and its COCO evaluator, but without pictures. Detection
is its model and postprocessing in a tf.function, fed by tf.data. The first batch traces the graph, and is not
timed. Tracing an evaluation takes long, so it is run only with the batch that is best for detection.
"""

# mypy: disable-error-code="import-not-found, import-untyped"
import argparse
import contextlib
import json
import sys
import time
from collections.abc import Iterator
from typing import Any

import tf_train  # noqa: F401  It sets up TensorFlow's environment, so it comes first.

# isort: split
import tensorflow as tf
from object_detection import inputs, model_lib_v2
from object_detection.builders import model_builder
from object_detection.utils import config_util


def noting_times(batches: Any, times: list[float]) -> Iterator[Any]:
    for batch in batches:
        yield batch
        times.append(time.perf_counter())


def evaluate(model: Any, configs: dict[str, Any], batch: int, times: list[float]) -> None:
    settings = configs["eval_config"]
    settings.batch_size, settings.num_visualizations = batch, 0
    batches = inputs.eval_input(settings, configs["eval_input_config"], configs["model"], model)
    with contextlib.redirect_stdout(sys.stderr):
        model_lib_v2.eager_eval_loop(
            model, configs, noting_times(batches, times), global_step=tf.Variable(0, dtype=tf.int64)
        )


def detect(model: Any, photos: list[str], batch: int, times: list[float]) -> None:
    def load(path: Any) -> tuple[Any, Any]:
        pixels = tf.io.decode_jpeg(tf.io.read_file(path), channels=3)
        images, shapes = model.preprocess(tf.cast(pixels, tf.float32)[None])
        return images[0], shapes[0]

    def find(images: Any, shapes: Any) -> list[Any]:
        found = model.postprocess(model.predict(images, shapes), shapes)
        return [found[f"detection_{name}"] for name in ("boxes", "scores", "classes")]

    loaded = tf.data.Dataset.from_tensor_slices(photos).map(load, tf.data.AUTOTUNE)
    batches = loaded.batch(batch, drop_remainder=True).prefetch(1)
    traced = tf.function(find).get_concrete_function(*batches.element_spec)
    for images, shapes in noting_times(batches, times):
        for result in traced(images, shapes):
            result.numpy()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", nargs="+", help="those that the config's eval_input_reader gives")
    parser.add_argument("--config", required=True)
    parser.add_argument("--model_dir", required=True)
    parser.add_argument("--batch", type=int, action="append", required=True)
    args = parser.parse_args()

    configs = config_util.get_configs_from_pipeline_file(args.config)
    model = model_builder.build(configs["model"], is_training=False)
    restored = tf.train.Checkpoint(model=model).restore(tf.train.latest_checkpoint(args.model_dir))

    def measure(command: str, batch: int) -> dict[str, Any]:
        times: list[float] = []
        if command == "eval":
            evaluate(model, configs, batch, times)
        else:
            detect(model, args.photos, batch, times)
        end = time.perf_counter()
        # The original's loop ends in silence on any error.
        if len(times) * batch != len(args.photos):
            sys.exit(f"{command} ran {len(times)} batches of {batch} for {len(args.photos)} photos")
        return {
            "command": command,
            "images_per_second": (len(args.photos) - batch) / (end - times[0]),
            "setting": f"batch {batch}",
        }

    # Detection comes first and makes the variables. Otherwise evaluation traces its second batch too.
    detected = {batch: measure("detect", batch) for batch in args.batch}
    best = max(detected, key=lambda batch: detected[batch]["images_per_second"])
    timings = [*detected.values(), measure("eval", best)]
    restored.expect_partial().assert_existing_objects_matched()
    print(json.dumps(timings))


if __name__ == "__main__":
    main()
