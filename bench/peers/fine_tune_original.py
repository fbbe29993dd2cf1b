"""Trains with the original for so many seconds, and keeps a checkpoint of every 25th step.

usage: fine_tune_original.py CONFIG OVERRIDE MODEL_DIR SECONDS
"""

import importlib
import os
import sys
import threading

STEPS_BETWEEN_SAVES = 25


def main() -> None:
    config, override, model_dir, seconds = sys.argv[1:]
    timer = threading.Timer(float(seconds), os._exit, [0])
    timer.daemon = True
    timer.start()
    os.environ.update(TF_USE_LEGACY_KERAS="1", TF_ENABLE_ONEDNN_OPTS="1", NO_GCE_CHECK="true")
    tf = importlib.import_module("tensorflow")
    with tf.distribute.MirroredStrategy().scope():
        importlib.import_module("object_detection.model_lib_v2").train_loop(
            config,
            model_dir,
            config_override=override,
            checkpoint_every_n=STEPS_BETWEEN_SAVES,
            checkpoint_max_to_keep=None,
            record_summaries=False,
            num_steps_per_iteration=1,
        )


if __name__ == "__main__":
    main()
