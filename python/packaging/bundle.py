"""Copies the libraries that a package's programs need into its lib/, so that it needs only the C library.

usage: bundle.py PACKAGE_FOLDER

auditwheel would leave out the C++ library, and ours is newer than most systems have. Each copy gets a name of
its own, so that it is never taken for one that another package has loaded.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

C_LIBRARY = re.compile(r"lib(c|m|dl|rt|pthread|resolv|util)\.so\.\d+|ld-linux.*")


def output(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def renamed(name: str) -> str:
    return name.replace(".so", "-boxwright.so", 1)


def main() -> None:
    package = Path(sys.argv[1])
    programs = [package / "bin/boxwright", *package.glob("*.so")]
    listing = output("ldd", *programs)
    if "not found" in listing:
        sys.exit(f"A library is missing:\n{listing}")
    found = dict(re.findall(r"(?m)^\s+(\S+) => (.+) \(0x", listing))
    libraries = {name: path for name, path in found.items() if not C_LIBRARY.fullmatch(name)}
    (package / "lib").mkdir()
    copies = [
        Path(shutil.copyfile(path, package / "lib" / renamed(name))) for name, path in libraries.items()
    ]
    output("strip", "--strip-unneeded", *programs, *copies)
    replacements = [word for name in libraries for word in ("--replace-needed", name, renamed(name))]
    for file in [*programs, *copies]:
        output("patchelf", *replacements, file)
        if file in copies:
            output("patchelf", "--set-soname", file.name, file)
        # Unlike the newer kind of path, this one prevails over LD_LIBRARY_PATH.
        path = "$ORIGIN/lib" if file.parent == package else "$ORIGIN/../lib"
        output("patchelf", "--force-rpath", "--set-rpath", path, file)


if __name__ == "__main__":
    main()
