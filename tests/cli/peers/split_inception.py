"""Saves the Inception V2 of an SSD's checkpoint under the keys of a Faster R-CNN's two stages.

usage: split_inception.py MODEL_DIR PREFIX     (with the original's Python)
"""

import re
import sys

import tensorflow as tf

LAYERS_OF_FIRST_STAGE = 100

reader = tf.train.load_checkpoint(sys.argv[1])
root = tf.train.Checkpoint()
for key in reader.get_variable_to_shape_map():
    if found := re.search(r"backbone/layer_with_weights-(\d+)/(\w+)/\.ATTRIBUTES", key):
        stage, layer = divmod(int(found[1]), LAYERS_OF_FIRST_STAGE)
        part = ("proposal", "box_classifier")[stage]
        node = root
        for name in ("model", f"_feature_extractor_for_{part}_features", f"layer_with_weights-{layer}"):
            if not hasattr(node, name):
                setattr(node, name, tf.train.Checkpoint())
            node = getattr(node, name)
        setattr(node, found[2], tf.Variable(reader.get_tensor(key)))
root.write(sys.argv[2])
