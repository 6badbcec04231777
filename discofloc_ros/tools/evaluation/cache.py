"""Keeps what the front end made of a drive, so that an experiment pays only for the estimator."""

from __future__ import annotations

import ast
import hashlib
import importlib.util
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from discofloc_ros.core.frame import Frame
from discofloc_ros.core.geometry.camera import Camera, Mount
from discofloc_ros.core.perception.prediction import Prediction, Predictor, network_input
from discofloc_ros.io.atomic import write_atomically
from discofloc_ros.io.measurement_file import from_bytes, to_bytes
from discofloc_ros.tools.evaluation.runs import Measured, Run, SharedPredictor, Source

_PACKAGE = "discofloc_ros"


def digest(*parts: object) -> str:
    hasher = hashlib.sha256()
    for part in parts:
        hasher.update(part if isinstance(part, bytes) else repr(part).encode())
    return hasher.hexdigest()[:20]


def digest_of_code(*modules: str) -> str:
    """Changes when these modules of ours do, or any that they import; comments aside."""
    trees: dict[str, ast.Module] = {}
    pending = list(modules)
    while pending:
        spec = importlib.util.find_spec(name := pending.pop())
        if name in trees or spec is None or spec.origin is None:
            continue
        trees[name] = ast.parse(Path(spec.origin).read_bytes())
        for node in ast.walk(trees[name]):
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith(_PACKAGE):
                pending.append(source := str(node.module))
                if hasattr(importlib.import_module(source), "__path__"):
                    pending += [f"{source}.{alias.name}" for alias in node.names]
    return digest(*(ast.dump(trees[name]) for name in sorted(trees)))


class CachedPredictor(SharedPredictor):
    """Runs the networks once for each input, ever.

    `key` is what they make of a test picture, which changes with their weights and their code.
    """

    def __init__(self, predictor: Predictor, folder: Path) -> None:
        super().__init__(predictor)
        noise = np.random.default_rng(0).integers(0, 255, (24, 32, 3), np.uint8)
        probe = Frame(noise, Camera.with_field_of_view(32, 24, 1.2), Mount())
        self.key = digest(to_bytes(predictor.predict(probe)))
        self._folder = folder / self.key
        self._folder.mkdir(parents=True, exist_ok=True)

    def predict(self, frame: Frame) -> Prediction:
        image, view = network_input(frame, self.config)
        path = self._folder / f"{digest(image.tobytes(), view)}.safetensors"
        if not path.exists():
            write_atomically(path, to_bytes(self._predictor.predict(frame)))
        return from_bytes(path.read_bytes())


class CachedSource:
    """A `Source` that asks the `live` one only for the runs that `folder` lacks."""

    def __init__(self, live: Source, folder: Path) -> None:
        self._live, self._folder = live, folder

    def fill(self, runs: Sequence[Run]) -> None:
        missing: dict[Run, list[object]] = {run: [] for run in runs if not self._path(run).exists()}
        if not missing:
            return
        for run, number, measurement in self._live(list(missing)):
            missing[run].append((number, measurement))
        self._folder.mkdir(parents=True, exist_ok=True)
        for run, rows in missing.items():
            write_atomically(self._path(run), to_bytes(rows))

    def __call__(self, runs: Sequence[Run]) -> Iterator[Measured]:
        self.fill(runs)
        for run in runs:
            for number, measurement in from_bytes(self._path(run).read_bytes()):
                yield Measured(run, number, measurement)

    def _path(self, run: Run) -> Path:
        return self._folder / f"{digest(run)}.safetensors"
