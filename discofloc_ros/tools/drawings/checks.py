"""Looks for signs that a converted map is wrong."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from discofloc_ros.learning.wall_finder import WALLS_M
from discofloc_ros.tools.drawings.conversion import Conversion
from discofloc_ros.tools.drawings.doors import islands_of
from discofloc_ros.tools.drawings.masks import CELL_M2, Pieces, hull_of, wider_than, within
from discofloc_ros.tools.drawings.sheet import Sheet
from discofloc_ros.tools.drawings.walls import FAINT, HEAVY_M, INKED, dark_as_walls

_SMALLEST_ROOM_M2, _SMALLEST_WELL_M2, _OPEN_EDGE_M = 2.5, 0.6, 1.5
_LONG_M = 2.0
_DOOR_M, _USUAL_DOORS_M, _POSSIBLE_DOORS_M, _FEWEST_DOORS = 0.85, (0.6, 1.5), (0.4, 5.0), 3
_FLOOR_PER_DOOR_M2, _MOST_UNSURE = 400, 0.25
_SHORTEST_LEAF_M, _WIDEST_PAIR_M = 0.45, 2.8
_THINNEST_PILLAR_M, _FEW_PILLARS, _FLOOR_PER_PILLAR_M2 = 0.2, 5, 12.0
_MOST_PLACES = 6


class Doubt(NamedTuple):
    """`places_px` are columns and rows at WALLS_M, the gravest first."""

    what: str
    remedy: str
    places_px: list[np.ndarray]
    is_of_scale: bool = False

    def written(self, sheet: Sheet) -> str:
        places = " ".join(sheet.written(place) for place in self.places_px[:_MOST_PLACES])
        if (more := len(self.places_px) - _MOST_PLACES) > 0:
            places += f" and {more} more"
        where = f", at {places}" if places else ""
        return f"{self.what[0].upper()}{self.what[1:]}{where}: {self.remedy}."


def doubts_about(made: Conversion, by_finder: bool) -> list[Doubt]:
    checks = [_unreachable_rooms, _open_edges]
    if by_finder:
        checks += [_dropped_ink, _possible_wells, _rooms_left_outdoors, _possible_windows]
        checks += [_crowded_pillars, _odd_doors, _unfamiliar]
    return [doubt for check in checks for doubt in check(made)]


def _unreachable_rooms(made: Conversion) -> Iterator[Doubt]:
    islands = islands_of(made.floor)
    is_cut_off = islands.area_m2 >= _SMALLEST_ROOM_M2
    is_cut_off[islands.area_m2.argmax()] = False
    if is_cut_off.any():
        share = islands.area_m2[is_cut_off].sum() / islands.area_m2.sum()
        yield Doubt(
            f"{max(share, 0.01):.0%} of the floor cannot be reached from the rest",
            "--door opens a way in, and --outside leaves a room out",
            _places(islands, is_cut_off),
        )


def _open_edges(made: Conversion) -> Iterator[Doubt]:
    rim, floor = _rim_of(made), made.floor & ~within(0.5, made.doors | made.settled)
    edges = Pieces(floor & within(WALLS_M, made.outdoors | rim))
    is_long, at_the_rim = edges.extent_m > _OPEN_EDGE_M, edges.meeting(within(_OPEN_EDGE_M, rim))
    for what, chosen in (
        ("the floor runs to the edge of the sheet", is_long & at_the_rim),
        ("the floor meets the outdoors with no wall between", is_long & ~at_the_rim),
    ):
        if chosen.any():
            remedy = "--wall closes it, and --inside or --outside says which is which"
            yield Doubt(what, remedy, _places(edges, chosen))


def _dropped_ink(made: Conversion) -> Iterator[Doubt]:
    """Heavy strokes that touch a wall, and long lines of which the finder was unsure."""
    dropped = ~within(0.2, made.walls | made.doors | made.wells | made.settled)
    dropped &= within(0.3, made.floor)
    dark = dark_as_walls(made.ink, made.findings.walls)
    heavy = Pieces(wider_than(HEAVY_M, dark) & ~wider_than(1.2, dark) & dropped)
    is_stroke = (heavy.extent_m > _LONG_M) & heavy.meeting(within(0.4, made.walls))
    unsure = (made.findings.walls > FAINT) & dropped
    lines = Pieces(heavy.where(is_stroke) | unsure)
    if (is_long := lines.extent_m > _LONG_M).any():
        what = "heavy or long ink was dropped, and may be wall"
        yield Doubt(
            what, "--wall adds it, and --erase confirms that it is none", _places(lines, is_long)
        )


def _possible_wells(made: Conversion) -> Iterator[Doubt]:
    left = (made.findings.wells > FAINT) & made.floor & ~within(0.3, made.wells | made.settled)
    pieces = Pieces(wider_than(0.5, left))
    if (is_large := pieces.area_m2 > _SMALLEST_WELL_M2).any():
        remedy = "--keep-out closes it, and --inside confirms that it is floor"
        yield Doubt("there may be stairs or a void", remedy, _places(pieces, is_large))


def _rooms_left_outdoors(made: Conversion) -> Iterator[Doubt]:
    """Outdoors there are few walls, and no doors that lead from outdoors to outdoors."""
    far = ~within(1.0, made.floor | made.wells | made.settled)
    fabric = Pieces(((made.findings.walls > 0.5) | (made.findings.doors > 0.5)) & far)
    has_door = fabric.shared_m2(made.findings.doors > 0.5) > 0.1
    is_large = (fabric.area_m2 > 0.05 * made.walls.sum() * CELL_M2) | has_door
    doors = Pieces(made.doors)
    leads_in = doors.meeting(
        within(1.0, wider_than(0.8, made.floor) & ~within(0.5, made.doors) | made.wells)
    )
    places = _places(fabric, is_large & (fabric.extent_m > _LONG_M))
    places += _places(
        doors, doors.meeting(within(0.5, made.outdoors)) & ~leads_in & ~doors.meeting(made.settled)
    )
    if places:
        what = "walls or doors stand in what was taken for outdoors"
        yield Doubt(what, "--inside makes it floor, and --crop leaves it out", places)
    if made.floor.sum() < 0.35 * hull_of(made.walls).sum() and not made.settled.any():
        yield Doubt("little of the space between the walls is floor", "--inside adds to it", [])


def _possible_windows(made: Conversion) -> Iterator[Doubt]:
    """Only its leaf tells a way out from a window for certain."""
    doors, fabric = Pieces(made.doors), made.walls | made.doors
    strokes = Pieces((made.ink > INKED) & ~within(0.1, fabric))
    beside = strokes.where(strokes.extent_m > _SHORTEST_LEAF_M) & within(0.2, made.doors)
    doorsteps = made.floor & within(WALLS_M, wider_than(1.0, made.outdoors) | _rim_of(made))
    is_way_out = doors.meeting(within(0.4, doorsteps))
    has_leaves = doors.meeting(within(0.2, beside)) & (doors.sides_m[:, 1] < _WIDEST_PAIR_M)
    if (chosen := is_way_out & ~has_leaves & ~doors.meeting(made.settled)).any():
        remedy = "--wall shuts it, and --door confirms it"
        yield Doubt("a way out shows no leaf, and may be a window", remedy, _places(doors, chosen))


def _crowded_pillars(made: Conversion) -> Iterator[Doubt]:
    pieces = Pieces(made.walls & ~made.settled)
    is_pillar = (pieces.extent_m < _LONG_M) & ~pieces.meeting(within(WALLS_M, made.doors))
    is_pillar &= pieces.sides_m[:, 0] > _THINNEST_PILLAR_M
    if is_pillar.sum() > max(_FEW_PILLARS, made.floor.sum() * CELL_M2 / _FLOOR_PER_PILLAR_M2):
        what = "so many pillars may be symbols or furniture"
        yield Doubt(what, "--erase removes them", _places(pieces, is_pillar))


def _odd_doors(made: Conversion) -> Iterator[Doubt]:
    doors = Pieces(made.doors)
    widths_m = doors.sides_m[:, 1]
    found = widths_m > 0
    if found.sum() >= _FEWEST_DOORS:
        # Double doors are many in some buildings, so the narrower doors tell the scale.
        usual_m = np.percentile(widths_m[found], 35)
        if not _USUAL_DOORS_M[0] <= usual_m <= _USUAL_DOORS_M[1]:
            what = f"its single doors are about {usual_m:.1f} m wide, where {_DOOR_M} m is usual"
            yield Doubt(what, f"the scale may need a factor of {_DOOR_M / usual_m:.2g}", [], True)
    elif not found.any() or made.floor.sum() * CELL_M2 > _FLOOR_PER_DOOR_M2 * found.sum():
        yield Doubt("hardly a door was found", "the scale may be wrong", [], True)
    is_odd = (widths_m < _POSSIBLE_DOORS_M[0]) | (widths_m > _POSSIBLE_DOORS_M[1])
    if (is_odd := is_odd & found & ~doors.meeting(made.settled)).any():
        yield Doubt("a door has an odd width", "--wall shuts it", _places(doors, is_odd))


def _unfamiliar(made: Conversion) -> Iterator[Doubt]:
    sure = (made.findings.walls > 0.7) & ~made.outdoors
    unsure = (made.findings.walls > 0.3) & ~made.outdoors & ~within(0.1, sure | made.doors)
    if (share := unsure.sum() / max((unsure | sure).sum(), 1)) > _MOST_UNSURE:
        what = f"the wall finder is unsure of {share:.0%} of the walls"
        yield Doubt(what, "the scale may be wrong, or the drawing too coarse", [], True)


def _rim_of(made: Conversion) -> np.ndarray:
    return np.pad(np.zeros(np.array(made.walls.shape) - 2, bool), 1, constant_values=True)


def _places(pieces: Pieces, chosen: np.ndarray) -> list[np.ndarray]:
    return [pieces.heart_px(int(n)) for n in np.argsort(-pieces.area_m2) if chosen[n] and n]
