"""Stands in for packages that the original imports but that SSD and Faster R-CNN do not call.

original_patch.py has the original's Python import this at start-up. Without the real packages it cannot
use EfficientNet, LVIS scores or moving averages of weights.
"""

import sys
from unittest import mock

for name in (
    "lvis",
    "official.legacy.image_classification.efficientnet",
    "official.modeling.optimization",
    "tensorflow_io",
):
    sys.modules[name] = mock.MagicMock(name=name, __spec__=None)
