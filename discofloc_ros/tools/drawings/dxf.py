"""The model space of a DXF file, in its own coordinates."""

from __future__ import annotations

import fnmatch
import functools
import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import cv2
import ezdxf
import numpy as np
from ezdxf import bbox
from ezdxf.enums import InsertUnits
from ezdxf.units import conversion_factor

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.io.vectors import Mark, Window, draw
from discofloc_ros.learning.wall_finder import INK_M
from discofloc_ros.tools.drawings.dxf_marks import ANNOTATION, marks_of
from discofloc_ros.tools.drawings.sheet import Box, Sheet, oversampling

MAX_ENTITIES = 1_000_000
_MARGIN_M, _USUAL_SIZE_M = 0.5, 30
# ROS and torch hold positions as float32, which survey coordinates would ruin.
_FARTHEST_ORIGIN_M = 2000
# How layers' names begin in English and in the AIA's standard. Lintels would shut every door.
_ABOVE_OR_BELOW = (
    *("header", "lintel", "beam", "roof", "ceiling", "clng"),
    *("foot", "foundation", "fndn", "stem", "slab"),
)
_LOOSE = "anno", "dim", "text", "note", "grid", "furn", "fixt", "case", "eqpm"
# What ezdxf raises for a file that is cut short or is no DXF.
_FAULTS = ezdxf.DXFError, StopIteration, ValueError, IndexError, OSError


class DxfDrawing:
    def __init__(self, path: Path, layers: Sequence[str]) -> None:
        """`layers` are names or shell patterns, in any letter case; none means the likely ones."""
        logging.getLogger("ezdxf").setLevel(logging.ERROR)
        try:
            self._document = ezdxf.readfile(path)
        except _FAULTS as error:
            raise InputError(f"not a DXF file, or one that is cut short ({error})") from error
        _refuse_too_many(self._document)
        self._layers = layers

    @property
    def unit_m(self) -> float | None:
        try:
            return conversion_factor(InsertUnits(self._document.units), InsertUnits.Meters)
        except (TypeError, ValueError, IndexError):
            return None

    @functools.cached_property
    def extent(self) -> Box:
        """Of the lines that may be wall. It needs no unit: any of a building's size draws them."""
        rough = bbox.extents(self._document.modelspace(), fast=True)
        unit_m = _USUAL_SIZE_M / (max(rough.size.vec2) or 1) if rough.has_data else 1
        return _box_of(self._candidates(marks_of(self._document, unit_m)), unit_m, 0)

    def swing_radii(self) -> list[float]:
        """Of its quarter circles, as which doors are drawn."""

        def among(entities: Iterable[Any]) -> Iterator[float]:
            for entity in entities:
                kind, given = entity.dxftype(), entity.dxf
                if kind == "INSERT":
                    yield from (abs(given.xscale) * radius for radius in in_block(given.name))
                elif kind == "ARC" and abs((given.end_angle - given.start_angle) % 360 - 90) < 10:
                    yield given.radius

        @functools.cache
        def in_block(name: str) -> list[float]:
            return list(among(self._document.blocks.get(name) or ()))

        return list(among(self._document.modelspace()))

    def rasterized(self, unit_m: float, crop: Box | None) -> Sheet:
        marks = marks_of(self._document, unit_m)
        candidates = self._candidates(marks)
        _box_of(candidates, unit_m, 0).cut_to(crop).size_px(unit_m)  # Refuses by its true size.
        box = _box_of(candidates, unit_m, _MARGIN_M).cut_to(crop)
        size_px, corner = box.size_px(unit_m), Pose(box.left * unit_m, box.low * unit_m)
        window = Window(corner @ Pose(*np.multiply(size_px, INK_M / 2)), size_px, INK_M)
        in_map = corner if corner.distance_to(Pose()) < _FARTHEST_ORIGIN_M else Pose()
        return Sheet(_printed(candidates, window), _printed(marks, window), in_map, box, False)

    def _candidates(self, marks: list[Mark]) -> list[Mark]:
        chosen = self._chosen({mark.role for mark in marks} - {ANNOTATION})
        if not (candidates := [mark for mark in marks if mark.role in chosen]):
            raise InputError("the drawing is empty: its model space has no visible lines")
        return candidates

    def _chosen(self, present: set[str]) -> set[str]:
        chosen: set[str] = set()
        for pattern in self._layers:
            wanted = pattern.lower()
            found = {
                n for n in present if n.lower() == wanted or fnmatch.fnmatch(n.lower(), wanted)
            }
            if not found:
                names = ", ".join(sorted(present))
                raise InputError(
                    f"no visible layer with lines is named {pattern!r}; it has {names}"
                )
            chosen |= found
        return chosen or set(filter(_may_hold_walls, present)) or present


def _box_of(marks: Sequence[Mark], unit_m: float, margin_m: float) -> Box:
    xy = np.concatenate([line for mark in marks for line in mark.lines])
    corners_m = *xy.min(axis=0) - margin_m, *xy.max(axis=0) + margin_m
    return Box(*(float(metres / unit_m) for metres in corners_m))


def _may_hold_walls(layer: str) -> bool:
    # The layer of an external reference begins with that file's name.
    words = re.findall("[a-z]+", re.split(r"[$|]", layer.lower())[-1])
    if any(word.startswith(_ABOVE_OR_BELOW) for word in words):
        return False
    return "wall" in "".join(words) or not any(word.startswith(_LOOSE) for word in words)


def _printed(marks: Sequence[Mark], window: Window) -> np.ndarray:
    fine = window.finer(oversampling(window.size))
    paper = np.full(fine.size[::-1], 255, np.uint8)
    for mark in marks:
        draw(paper, mark, fine)
    return cv2.resize(paper, window.size, interpolation=cv2.INTER_AREA)


def _refuse_too_many(document: Any) -> None:
    """Blocks within blocks can make a small file expand without end."""

    def count(entities: Iterable[Any]) -> int:
        return sum(
            entity.mcount * (1 + in_block(entity.dxf.name)) if entity.dxftype() == "INSERT" else 1
            for entity in entities
        )

    @functools.cache
    def in_block(name: str) -> int:
        return count(document.blocks.get(name) or ())

    try:
        entities = count(document.modelspace())
    except RecursionError:
        raise InputError("a block contains itself") from None
    if entities > MAX_ENTITIES:
        raise InputError(f"its blocks expand to {entities:,} entities, more than {MAX_ENTITIES:,}")
