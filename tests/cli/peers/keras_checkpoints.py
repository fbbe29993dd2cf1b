"""Has the original write a detector of random weights, and its backbone as a classifier's.

usage: keras_checkpoints.py FOLDER     (with the original's Python)

Each subfolder holds a pipeline.config, and gains detector-1 and classifier-1.
"""

import sys
from pathlib import Path

import numpy as np
import tensorflow as tf
from object_detection.builders import model_builder
from object_detection.utils import config_util

rng = np.random.default_rng(1)
for case in sorted(Path(sys.argv[1]).iterdir()):
    tf.keras.backend.clear_session()
    settings = config_util.get_configs_from_pipeline_file(str(case / "pipeline.config"))["model"]
    model = model_builder.build(settings, is_training=False)
    model.predict(*model.preprocess(tf.zeros([1, 160, 160, 3])))
    for variable in model.variables:
        variable.assign(variable * 0.5 + rng.random(variable.shape, np.float32) * 1e-3)
    tf.train.Checkpoint(model=model).save(str(case / "detector"))
    tf.train.Checkpoint(**model.restore_from_objects("classification")).save(str(case / "classifier"))
