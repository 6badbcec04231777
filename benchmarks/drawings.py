"""`discofloc plan` on 20 generated drawings, each as a PDF, a DXF and a noisy scan.

Usage, in the tests' venv: python -m benchmarks.drawings DIR
"""

from __future__ import annotations

import contextlib
import io
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

from discofloc_ros.io.map_yaml import read_map
from discofloc_ros.learning.generated_drawings.draft import random_draft
from discofloc_ros.learning.generated_drawings.style import WALL_FILLS
from discofloc_ros.tools.cli.main import main as discofloc
from discofloc_ros.tools.evaluation.metrics import Metrics, pooled
from discofloc_ros.tools.evaluation.report import as_table
from testbed.drawings import SCAN_DPI, scores, write_dxf, write_pdf, write_scan

DRAWINGS = 20
FONTS = "Helvetica", "Times-Roman", "Courier", "Helvetica-Bold"
OPTIONS = {"pdf": ["--scale", "1:100"], "dxf": [], "jpg": ["--scale", "1:100", f"--dpi={SCAN_DPI}"]}


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    by_format: dict[str, list[Metrics]] = defaultdict(list)
    by_fill: dict[str, list[Metrics]] = defaultdict(list)
    for number in range(DRAWINGS):
        rng, fill = np.random.default_rng([number, 4]), WALL_FILLS[number % len(WALL_FILLS)]
        draft, paths = random_draft(rng, fill), {k: folder / f"{number}.{k}" for k in OPTIONS}
        poses = {
            "pdf": write_pdf(paths["pdf"], draft, font=FONTS[number % len(FONTS)]),
            "dxf": write_dxf(paths["dxf"], draft),
            "jpg": write_scan(paths["jpg"], paths["pdf"], draft, rng),
        }
        for kind, options in OPTIONS.items():
            out = folder / f"{number}-{kind}.yaml"
            with contextlib.redirect_stdout(io.StringIO()):
                if discofloc(["plan", str(paths[kind]), "--out", str(out), "--force", *options]):
                    sys.exit(1)
            by_format[kind].append(scores(draft, read_map(out), poses[kind]))
            by_fill[fill].append(by_format[kind][-1])
    for groups in (by_format, by_fill):
        print(as_table({name: pooled(runs) for name, runs in groups.items()}), end="\n\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
