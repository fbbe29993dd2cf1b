"""What pip calls to build a wheel: scikit-build-core, once `./run install` has made the library."""

import importlib
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]

skbuild = importlib.import_module("scikit_build_core.build")
build_sdist = skbuild.build_sdist
prepare_metadata_for_build_wheel = skbuild.prepare_metadata_for_build_wheel


def build_wheel(wheel_directory: str, config_settings: Any = None, metadata_directory: Any = None) -> Any:
    with tempfile.TemporaryDirectory() as prefix:
        subprocess.run([ROOT / "run", "install", prefix], check=True)
        # The module is built with the library's own compiler.
        cache = (ROOT / "build/CMakeCache.txt").read_text()
        compiler = next(
            line for line in cache.splitlines() if line.startswith("CMAKE_CXX_COMPILER:")
        ).partition("=")[2]
        path = f"{os.environ['PATH']}:{Path(compiler).parent}"
        cmake = str(Path(compiler).with_name("cmake"))
        os.environ.update(CXX=compiler, CMAKE_EXECUTABLE=cmake, CMAKE_PREFIX_PATH=prefix, PATH=path)
        return skbuild.build_wheel(wheel_directory, config_settings, metadata_directory)
