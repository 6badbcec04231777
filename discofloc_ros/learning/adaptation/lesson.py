"""A drive's placed pictures: most of them teach a model, and the rest examine it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.core.memory.memory import Memory
from discofloc_ros.core.perception.model import Model
from discofloc_ros.core.settings import Settings
from discofloc_ros.learning.adaptation import labelling, smoothing
from discofloc_ros.learning.adaptation.survey import Survey
from discofloc_ros.learning.adaptation.trial import FilterScore, filter_score
from discofloc_ros.learning.adaptation.tuning import tuned
from discofloc_ros.learning.training.scoring import Score, score


class Marks(NamedTuple):
    alone: Score
    filtered: FilterScore

    def is_worse_than(self, other: Marks) -> bool:
        is_vaguer = self.alone.true_place < other.alone.true_place
        return is_vaguer or self.filtered.is_worse_than(other.filtered)

    def rows(self) -> dict[str, str]:
        return self.alone.rows() | self.filtered.rows()


class Lesson:
    def __init__(
        self,
        drive: Survey,
        table: RayTable,
        base_in_map: Mapping[int, Pose] | None,
        memory: Memory | None,
    ) -> None:
        """`base_in_map` are the user's own poses by image, in place of the localizer's."""
        self._drive, self._table = drive, table
        if base_in_map is None:
            self._places = places = smoothing.smoothed(drive.keyframes, table)
        else:
            self._places = places = smoothing.given(drive.keyframes, base_in_map, table)
        placed = [index for index in sorted(places) if index in drive.pictures]
        trusted = f"{len(places)} of {len(drive.keyframes)} updates have a pose that can be trusted"
        if len(placed) < labelling.FEWEST_VIEWS:
            raise InputError(
                f"only {trusted}, and {labelling.FEWEST_VIEWS} are needed: check the map and the "
                "calibration, drive further, or give --start or --use-poses"
            )
        split = labelling.split(len(placed))
        self._taught = [placed[at] for at in split.taught]
        self._stretches = [[placed[at] for at in stretch] for stretch in split.held_out]
        held_out = [index for stretch in self._stretches for index in stretch]
        self._scene, self._unseen = (
            labelling.scene_of(
                [(drive.pictures[i], places[i]) for i in part], table.grid.plan, memory
            )
            for part in (self._taught, held_out)
        )
        self.summary = (
            f"{trusted}. {len(self._taught)} teach, and {len(held_out)} in unbroken stretches are "
            "held out."
        )

    def taught_to(self, model: Model) -> Model:
        pictures = [self._drive.pictures[index] for index in self._taught]
        mirrored = labelling.mirror_of(self._scene, pictures, model)
        return tuned(model, self._scene, mirrored, self._table)

    def examined(self, model: Model, settings: Settings) -> Marks:
        table = self._table
        return Marks(
            score(model, [(self._unseen, table)], settings),
            filter_score(model, self._drive, self._places, self._stretches, table, settings),
        )
