"""What `adapt` gains in a building of the style that training never sees, and how long it takes.

It adapts on a drive of ten minutes, and measures on another one through the same building.
Usage: python -m benchmarks.generated_site WORK_DIR
"""

from __future__ import annotations

import sys
import time
from pathlib import Path

from discofloc_ros.tools.cli.main import main as discofloc


def run(*words: object) -> None:
    if status := discofloc([str(word) for word in words]):
        sys.exit(status)


def main(work: Path) -> None:
    first, second, model = work / "first", work / "second", work / "model"
    for route, (folder, images) in enumerate(((first, 2400), (second, 500))):
        if not folder.exists():
            drive = "--kind", "mansion", "--route", route, "--images", images
            run("generate", "--out", folder, *drive)
    if not model.exists():
        started_s = time.monotonic()
        run("adapt", first / "plan.yaml", first, "--out", model)
        print(f"Adapting took {(time.monotonic() - started_s) / 60:.1f} minutes.")
    for name, options in (("Shipped", ()), ("Adapted", ("--model", model))):
        print(name)
        run("eval", second / "plan.yaml", second, *options)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
