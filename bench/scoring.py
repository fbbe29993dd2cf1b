"""Times our COCO scoring and pycocotools' on the same made-up detections, and checks that they agree.

Run it on an idle machine. It needs build/bin/boxwright-bench-scoring, which `./run test` builds. Both use one
thread. At the size of COCO's validation set pycocotools takes about a minute and 2 GB.
"""

import argparse
import sys
import tempfile

from running import ROOT, run
from trainers import peer_python, require_known

DRIVER = ROOT / "build/bin/boxwright-bench-scoring"
PEER = ROOT / "bench/peers/score_pycocotools.py"
# Photos, classes, and objects in a photo. Each photo has 100 detections.
SIZES = {"bccd": (72, 3, 13), "crowded": (72, 1, 100), "coco": (5000, 80, 7), "coco-x10": (50_000, 80, 7)}
MOST_PHOTOS_FOR_PEER = 5000
TOLERANCE = 1e-9


def compare(size: str) -> str:
    photos, classes, objects = SIZES[size]
    command = [str(word) for word in (DRIVER, photos, classes, objects)]
    title = f"{size}: {photos} photos, {classes} classes, {objects} objects a photo"
    if photos > MOST_PHOTOS_FOR_PEER:
        return f"{title}: ours {run(command).json['seconds']:.3g} s"
    with tempfile.NamedTemporaryFile() as boxes:
        ours = run([*command, boxes.name]).json
        theirs = run([peer_python("original"), "-B", PEER, boxes.name]).json
    difference = max(abs(a - b) for a, b in zip(ours["figures"], theirs["figures"], strict=True))
    if not difference <= TOLERANCE:
        sys.exit(f"{title}: the figures differ: {ours['figures']} against {theirs['figures']}")
    return (
        f"{title}: ours {ours['seconds']:.3g} s, pycocotools {theirs['seconds']:.3g} s, "
        f"{theirs['seconds'] / ours['seconds']:.0f}x; mAP {ours['figures'][0]:.3f}, "
        f"and the 12 figures agree within {difference:.0e}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", metavar="SIZE", help=f"{', '.join(SIZES)} (default: all)")
    sizes = parser.parse_args().sizes or list(SIZES)
    require_known(parser, sizes, SIZES)
    for size in sizes:
        print(compare(size), flush=True)


if __name__ == "__main__":
    main()
