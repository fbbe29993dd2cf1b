"""Checks the format, lint and types of the whole project. Start it with `./run lint`."""

import argparse
import functools
import hashlib
import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
TREES = [BUILD, BUILD / "torch", BUILD / "python"]
PASSED = BUILD / "clang-tidy-passed"
SOURCE_FOLDERS = [ROOT / name for name in ("bench", "examples", "include", "python", "src", "tests", "tools")]
SCRIPTS = [
    ROOT / name
    for name in ("run", ".ci/run", "bench/peers/install", "tools/gpu_check", "tools/parity/install_slim")
]


def sources(*suffixes: str) -> list[Path]:
    return sorted(path for folder in SOURCE_FOLDERS for path in folder.rglob("*") if path.suffix in suffixes)


def run(*command: str | Path) -> bool:
    return subprocess.run(command, cwd=ROOT, check=False).returncode == 0


def output(*command: str | Path) -> str:
    return subprocess.check_output(command, input="", stderr=subprocess.STDOUT, text=True)


def compiler_flags() -> list[str]:
    """Has clang read the headers that the build's g++ reads."""
    sysroot = output("g++", "-print-sysroot").strip()
    listing = output("g++", "-E", "-v", "-xc++", "-").partition("<...> search starts here:")[2]
    folders = [line.strip() for line in listing.partition("End of search list")[0].strip().splitlines()]
    # GCC's intrinsics come last, so that clang's own are found first.
    includes = [
        f"-isystem{folder}" if "c++" in Path(folder).parts else f"-idirafter{folder}" for folder in folders
    ]
    # One instruction set is enough to lint a kernel.
    return [f"--sysroot={sysroot}", "-nostdinc++", *includes, "-DHWY_COMPILE_ONLY_STATIC"]


def included_files() -> dict[Path, list[Path]]:
    """For each object file, what the build read to make it, but for the environment's headers."""
    included = {}
    for tree in TREES:
        for paragraph in output("ninja", "-C", tree, "-t", "deps").strip().split("\n\n"):
            title, *names = paragraph.splitlines()
            paths = (tree / name.strip() for name in names if not re.search(r"/\.env(-torch|-dev)?/", name))
            included[tree / title.partition(": #deps")[0]] = sorted(paths)
    return included


@functools.cache
def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def clang_tidy(files: list[Path], jobs: int) -> bool:
    """Skips a file that has passed with the same text, headers, flags and checks."""
    # Generated and installed headers are not ours to lint.
    ours = f"^{re.escape(str(ROOT))}/({'|'.join(folder.name for folder in SOURCE_FOLDERS)})/"
    flags = [f"--extra-arg={flag}" for flag in compiler_flags()]
    command = ["clang-tidy", "--quiet", f"--header-filter={ours}", *flags]
    settings = [ROOT / ".clang-tidy", *(ROOT / "tests").rglob(".clang-tidy")]
    version = output("clang-tidy", "--version").partition("Host")[0]
    # A file that both trees build is linted as the program's.
    entries = {
        Path(entry["file"]): entry
        for tree in reversed(TREES)
        for entry in json.loads((tree / "compile_commands.json").read_text())
    }
    included = included_files()
    PASSED.mkdir(exist_ok=True)

    def check(file: Path) -> bool:
        if file not in entries:
            print(f"{file}: no target builds this file", flush=True)
            return False
        tree = Path(entries[file]["directory"])
        inputs = [*settings, *included[tree / entries[file]["output"]]]
        state = repr((version, command, entries[file]["command"], [digest(path) for path in inputs]))
        stamp = PASSED / hashlib.sha256(state.encode()).hexdigest()
        if stamp.exists():
            return True
        result = subprocess.run(
            [*command, f"-p={tree}", file], capture_output=True, text=True, errors="replace", check=False
        )
        report = result.stdout + result.stderr if result.returncode else ""
        print(f"clang-tidy {file.relative_to(ROOT)}\n{report}", end="", flush=True)
        if result.returncode == 0:
            stamp.touch()
        return result.returncode == 0

    with ThreadPoolExecutor(jobs) as pool:
        results = list(pool.map(check, files))
    return all(results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--fix", action="store_true", help="reformat first")
    args = parser.parse_args()
    cpp, python = sources(".cc", ".h"), sources(".py", ".pyi")
    typed = [path for path in python if not path.is_relative_to(ROOT / "tests")]
    results = {
        "clang-format": run("clang-format", *(["-i"] if args.fix else ["--dry-run", "-Werror"]), *cpp),
        "ruff format": run("ruff", "format", *([] if args.fix else ["--check"]), *python),
        "ruff check": run("ruff", "check", *python),
        "mypy": run(sys.executable, "-m", "mypy", *typed),
        "shellcheck": run("shellcheck", *SCRIPTS),
        "clang-tidy": clang_tidy(sources(".cc"), args.jobs),
    }
    if failed := [name for name, passed in results.items() if not passed]:
        sys.exit(f"Lint failed: {', '.join(failed)}")
    print(f"Lint passed: {len(cpp)} C++ files, {len(python)} Python files, {len(SCRIPTS)} shell scripts")


if __name__ == "__main__":
    main()
