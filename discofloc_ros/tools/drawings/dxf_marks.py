"""Lets ezdxf's renderer expand blocks, hatches, curves and line types into plain marks."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from ezdxf.addons.drawing import Frontend, RenderContext, backend, config

from discofloc_ros.core.errors import InputError
from discofloc_ros.io.vectors import Mark

# In place of a layer's name, which cannot hold these characters.
ANNOTATION = "<annotation>"
MAX_POINTS = 20_000_000
_ANNOTATIONS = {"TEXT", "MTEXT", "ATTRIB", "DIMENSION", "ARC_DIMENSION", "LEADER", "MULTILEADER"}
# A line weight is in millimetres of paper, and the usual scale is 1:100.
_M_PER_MM, _PEN_LIMITS_M = 0.1, (0.012, 0.05)
_CURVE_ERROR_M, _FINEST_PATTERN_M = 0.005, 0.03


def marks_of(document: Any, unit_m: float) -> list[Mark]:
    """Of all that is visible in the model space. A mark's role is its layer."""
    settings = config.Configuration(
        background_policy=config.BackgroundPolicy.WHITE,
        image_policy=config.ImagePolicy.IGNORE,
        min_dash_length=_FINEST_PATTERN_M / unit_m,
        min_hatch_line_distance=_FINEST_PATTERN_M / unit_m,
        max_flattening_distance=_CURVE_ERROR_M / unit_m,
        pdsize=1,
    )
    collector = _Collector(unit_m)
    Frontend(RenderContext(document), collector, settings).draw_layout(document.modelspace())
    return collector.marks


class _Collector(backend.Backend):
    def __init__(self, unit_m: float) -> None:
        super().__init__()
        self.marks: list[Mark] = []
        self._unit_m, self._points = unit_m, 0

    def draw_line(self, start: Any, end: Any, properties: Any) -> None:
        self._add([(start, end)], properties, filled=False)

    def draw_solid_lines(self, lines: Iterable[Any], properties: Any) -> None:
        self._add(lines, properties, filled=False)

    def draw_path(self, path: Any, properties: Any) -> None:
        self._add(self._flattened([path]), properties, filled=False)

    def draw_filled_paths(self, paths: Iterable[Any], properties: Any) -> None:
        self._add(self._flattened(paths), properties, filled=True)

    def draw_filled_polygon(self, points: Any, properties: Any) -> None:
        self._add([points.vertices()], properties, filled=True)

    def _ignore(self, *_: Any, **__: Any) -> None:
        pass

    draw_point = draw_image = set_background = clear = _ignore

    def _flattened(self, paths: Iterable[Any]) -> list[Any]:
        error = _CURVE_ERROR_M / self._unit_m
        return [part.flattening(error) for path in paths for part in path.sub_paths()]

    def _add(self, lines: Iterable[Iterable[Any]], properties: Any, filled: bool) -> None:
        arrays = [self._unit_m * np.array([(at.x, at.y) for at in line]) for line in lines]
        arrays = [line for line in arrays if len(line) > 1 and np.isfinite(line).all()]
        self._points += sum(map(len, arrays))
        if self._points > MAX_POINTS:
            raise InputError(f"its lines and hatches have more than {MAX_POINTS:,} points")
        is_note = any(entity.dxftype() in _ANNOTATIONS for entity, _ in self.entity_stack)
        role = ANNOTATION if is_note else properties.layer
        if arrays and filled:
            self.marks.append(Mark(role, arrays, 0, int(np.mean(properties.rgb))))
        elif arrays:  # The colour of a line stands for its layer, not for how dark it prints.
            width_m = float(np.clip(properties.lineweight * _M_PER_MM, *_PEN_LIMITS_M))
            self.marks.append(Mark(role, arrays, width_m, 0))
