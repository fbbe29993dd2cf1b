"""Runs tf_train.py, which must be importable, with TensorFlow rewriting its graph to bf16.

The original ignores the config's use_bfloat16 on a CPU.
"""

import importlib

peer = importlib.import_module("tf_train")
peer.tf.config.optimizer.set_experimental_options({"auto_mixed_precision_onednn_bfloat16": True})
peer.main()
