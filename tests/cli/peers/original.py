"""Drives the original and TensorBoard. Their own Python runs it; the result is the last line, as JSON.

usage: original.py train CONFIG MODEL_DIR STEPS | eval CONFIG MODEL_DIR | resave MODEL_DIR... | events FOLDER
"""

import io
import json
import sys

import numpy as np
import tensorflow as tf
from object_detection import model_lib_v2
from object_detection.builders import model_builder
from object_detection.utils import config_util
from PIL import Image
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator


def train(config, model_dir, steps):
    with tf.distribute.MirroredStrategy().scope():
        model_lib_v2.train_loop(
            config, model_dir, train_steps=int(steps), checkpoint_every_n=1, num_steps_per_iteration=1
        )
    return events(f"{model_dir}/train")


def evaluate(config, model_dir):
    np.float = float  # Its Pascal scores use this name, which NumPy has dropped.
    model_lib_v2.eval_continuously(
        config,
        config_override="eval_config { num_visualizations: 0 }",
        model_dir=model_dir,
        checkpoint_dir=model_dir,
        wait_interval=0,
        timeout=0,
    )
    return events(f"{model_dir}/eval")


def resave(*model_dirs):
    """Restores each model before its layers are built, as training and scoring do, and saves it again."""
    for folder in model_dirs:
        settings = config_util.get_configs_from_pipeline_file(f"{folder}/pipeline.config")["model"]
        model = model_builder.build(settings, is_training=False)
        checkpoint = tf.train.Checkpoint(model=model)
        checkpoint.restore(tf.train.latest_checkpoint(folder)).expect_partial()
        model.predict(*model.preprocess(tf.zeros([1, 64, 64, 3])))
        checkpoint.write(f"{folder}/resaved")


def events(folder):
    """{tag: {step: value}}; the value of a picture is its height and width."""
    accumulator = EventAccumulator(folder)
    accumulator.Reload()

    def series(plugin, read):
        tags = accumulator.PluginTagToContent(plugin) if plugin in accumulator.ActivePlugins() else []
        return {
            tag: {event.step: read(tf.make_ndarray(event.tensor_proto)) for event in accumulator.Tensors(tag)}
            for tag in tags
        }

    return series("scalars", float) | series("images", lambda row: Image.open(io.BytesIO(row[2])).size[::-1])


if __name__ == "__main__":
    command, *arguments = sys.argv[1:]
    print(
        json.dumps(
            {"train": train, "eval": evaluate, "resave": resave, "events": events}[command](*arguments)
        )
    )
