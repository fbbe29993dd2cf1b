"""Stands in for packages that the original imports but that its detectors do not call.

original_patch.py has the original's Python import this at start-up. Without the real packages it cannot
use LVIS scores or moving averages of weights.
"""

import sys
from unittest import mock

for name in (
    "lvis",
    "official.modeling.optimization",
    "tensorflow_io",
):
    sys.modules[name] = mock.MagicMock(name=name, __spec__=None)
