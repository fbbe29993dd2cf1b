"""Makes the installed original import on today's packages. Run once, by the original's Python."""

import ast
import re
import shutil
import sysconfig
from pathlib import Path

PACKAGES = Path(sysconfig.get_path("purelib"))
ORIGINAL = PACKAGES / "object_detection"

PROTO_MODULE = """\
from google.protobuf import descriptor_pool as _pool
from google.protobuf.internal import builder as _builder
{imports}
DESCRIPTOR = _pool.Default().AddSerializedFile({descriptor!r})
_builder.BuildMessageAndEnumDescriptors(DESCRIPTOR, globals())
_builder.BuildTopDescriptorsAndMessages(DESCRIPTOR, __name__, globals())
"""


def add_stubs() -> None:
    shutil.copy(Path(__file__).with_name("original_stubs.py"), PACKAGES)
    (PACKAGES / "original_stubs.pth").write_text("import original_stubs\n")


def replace(path: Path, old: str, new: str) -> None:
    path.write_text(path.read_text().replace(old, new))


def renew_proto_module(path: Path) -> None:
    """Only protobuf's pure-Python mode loads the old form, and that would slow the peer's start."""
    source = path.read_text()
    descriptor = next(
        ast.literal_eval(node.value)
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.keyword) and node.arg == "serialized_pb"
    )
    imports = "\n".join(re.findall(r"^from object_detection.*$", source, re.MULTILINE))
    path.write_text(PROTO_MODULE.format(imports=imports, descriptor=descriptor))


def main() -> None:
    add_stubs()
    # Today's `keras` is Keras 3, and the original is written for Keras 2.
    replace(
        ORIGINAL / "models/keras_models/resnet_v1.py",
        "from keras.applications",
        "from tf_keras.src.applications",
    )
    # TensorFlow has dropped estimators, which only the original's TF1 code calls.
    for name in ("inputs.py", "model_lib.py"):
        replace(ORIGINAL / name, "from tensorflow.compat.v1 import estimator as tf_estimator", "")
    # tf-slim calls `case` and `cond` in a private module that no longer has them.
    replace(
        PACKAGES / "tf_slim/data/tfexample_decoder.py",
        "from tensorflow.python.ops import control_flow_ops",
        "import tensorflow.compat.v1 as control_flow_ops",
    )
    for path in (ORIGINAL / "protos").glob("*_pb2.py"):
        renew_proto_module(path)


if __name__ == "__main__":
    main()
