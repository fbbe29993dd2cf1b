"""Boxwright as it is installed, used from outside the project."""

import os
import re
import sys
from pathlib import Path

import pytest
from photos import draw_photo
from programs import Program

ROOT = Path(__file__).parents[2]
MAIN_JOB = """
import boxwright, sys
boxwright.check("pipeline.config")
boxwright.train("pipeline.config", "run", num_train_steps=5)
boxwright.export("run", "exported", format="onnx")
print(len(boxwright.Detector("exported", min_score=0).detect("photo.jpg")))
print(open("/proc/self/maps").read())
"""


def test_a_cpp_program_finds_the_installed_package(trained, tmp_path):
    cmake = Program(Path("cmake"))
    cmake("--install", trained.boxwright.path.parents[1], "--prefix", tmp_path / "prefix")
    cmake(
        "-S",
        ROOT / "examples/cpp",
        "-B",
        tmp_path / "build",
        "-GNinja",
        "-DCMAKE_CXX_COMPILER=g++",
        f"-DCMAKE_PREFIX_PATH={tmp_path / 'prefix'}",
    )
    cmake("--build", tmp_path / "build")
    draw_photo(0).image.save(tmp_path / "photo.jpg")
    example = Program(tmp_path / "build/find_objects")
    lines = example(trained.folder / "run", tmp_path / "photo.jpg").stdout.splitlines()
    assert sorted(line.split()[0] for line in lines) == sorted(draw_photo(0).boxes)
    assert "config-file-not-found" in example(tmp_path / "absent", status=1).stderr
    assert (
        Program(tmp_path / "prefix/bin/boxwright")("--version").stdout
        == trained.boxwright("--version").stdout
    )


@pytest.mark.slow
def test_the_wheel_needs_nothing_of_the_project(job, tmp_path):
    Program(Path(sys.executable))("-m", "venv", tmp_path / "venv")
    python = Program(tmp_path / "venv/bin/python")
    python("-m", "pip", "wheel", ROOT, "--wheel-dir", tmp_path, env=os.environ | {"PYTHONPATH": ""})
    (wheel,) = tmp_path.glob("*.whl")
    assert wheel.stat().st_size < 80e6
    bare = {"PATH": "/usr/bin:/bin"}
    python("-m", "pip", "install", "--no-index", wheel, env=bare)
    draw_photo(0).image.save(job.folder / "photo.jpg")
    printed = python("-c", MAIN_JOB, cwd=job.folder, env=bare).stdout
    assert printed.startswith("10\n")
    assert f"{ROOT}/build" not in printed
    assert "/.env/" not in printed
    command = Program(tmp_path / "venv/bin/boxwright")
    assert (
        command("eval", job.config, "--model_dir=run", "--json", cwd=job.folder, env=bare).json["step"] == 5
    )


def test_bash_completes_commands_and_flags(boxwright):
    def complete(*words):
        script = boxwright("--completion", "bash").stdout
        script += (
            f'COMP_WORDS=(boxwright "$@"); COMP_CWORD={len(words)}; _boxwright; echo "${{COMPREPLY[*]}}"'
        )
        return Program(Path("bash"))("-c", script, "bash", *words).stdout.split()

    assert complete("e") == ["eval", "export"]
    assert complete("train", "a.config", "--num_") == ["--num_train_steps", "--num_workers"]
    assert complete("train", "") == []
    assert "zsh" in boxwright("--completion", "csh", status=2).stderr


@pytest.mark.parametrize(
    "command", ["init", "convert", "check", "plan", "train", "eval", "detect", "export", "submit"]
)
def test_help_has_examples_whose_flags_exist(boxwright, command):
    flags, _, examples = boxwright(command, "--help").stdout.partition("Examples:")
    assert f"boxwright {command} " in examples
    assert all(word in flags for word in examples.split() if word.startswith("--"))


def test_the_conda_recipe_has_the_libraries_that_are_tested():
    libraries = (ROOT / "environment.yml").read_text().partition("# Libraries")[2].partition("# Tests")[0]
    tested = dict(re.findall(r"- (\S+)=(\S+)", libraries))
    packaged = dict(re.findall(r"- (\S+) (\S+)\.\*", (ROOT / "conda/recipe.yaml").read_text()))
    assert "libprotobuf" in tested
    assert {name: packaged.get(name) for name in tested} == tested
