"""How much sightings count, in the belief and towards a fix.

They only ever raise the places that they name, so a place that was never seen stays possible.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from discofloc_ros.core.constants import RecallRules
from discofloc_ros.core.device import upload
from discofloc_ros.core.geometry.pose import Pose, UncertainPose, wrap
from discofloc_ros.core.matching.cells import CELL_M, HEADING_STEP
from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.core.matching.twins import Twins
from discofloc_ros.core.matching.volume import Volume
from discofloc_ros.core.measurement import Depths
from discofloc_ros.core.memory.memory import Memory
from discofloc_ros.core.memory.sightings import Sighting, sightings
from discofloc_ros.core.tracking.hypothesis import Recalled

_MOST_TWINS_WEIGHED, _SAME_VIEW_SPACINGS = 8, 1.5


@dataclass(frozen=True)
class Raised:
    """A place whose probability is multiplied by e to the `nats`."""

    camera_in_plan: UncertainPose
    nats: float


class Recall:
    """Asks the memory at each update, and weighs its answer against the last."""

    def __init__(self, memory: Memory, table: RayTable, rules: RecallRules) -> None:
        self._memory, self._twins, self._rules = memory, Twins(table), rules
        self.begin_afresh()
        self._is_anywhere, self._place = False, np.empty(0)
        self.sightings: list[Sighting] = []
        self._raised: list[Raised] = []

    @property
    def focus(self) -> list[Pose]:
        """The places that the last `ask` would raise."""
        return [place.camera_in_plan.pose for place in self._raised]

    def begin_afresh(self) -> None:
        self._spent_nats, self._rivalry, self._was_placed = 0.0, 0.0, False

    def ask(self, depths: Depths, expected: Pose | None, anywhere: bool) -> None:
        rules, self._is_anywhere = self._rules, anywhere
        self._place = depths.prediction.place if depths.prediction else self._place
        self.sightings = sightings(self._memory, depths, expected, anywhere, rules)
        nats = [rules.nats_per_score * (s.score - rules.least_score) for s in self.sightings]
        self._raised = [
            Raised(sighting.camera_in_plan, min(amount, rules.most_nats))
            for sighting, amount in zip(self.sightings, nats, strict=True)
            if amount > 0
        ]

    def weigh(self, belief: Volume, novelty: float) -> tuple[Volume, tuple[Recalled, ...]]:
        """The belief after the last `ask`, which it takes over, and what the tracker is told."""
        rules, raised = self._rules, self._raised
        is_void = self._is_anywhere and bool(raised) and self._may_be_a_twin(belief)
        nats, spent = 0.0 if is_void or not raised else raised[0].nats, self._spent_nats
        kept = math.exp(-novelty / rules.views_until_new)
        self._spent_nats = max(nats, kept * spent)
        self._rivalry = max(self._best_rival() - rules.least_score, kept * self._rivalry)
        cut = math.inf if is_void else rules.score_per_rival * self._rivalry
        if nats:
            # What looked alike a step ago still does, so only a better sighting counts in full.
            belief = _with_raised(
                belief, raised, max(novelty * rules.in_sequence, 1 - spent / nats)
            )
        weight = novelty * rules.near_the_pose if self._was_placed else 1.0
        self._was_placed = any(sighting.placing for sighting in self.sightings)
        return belief, tuple(
            Recalled(sighting.camera_in_plan, max(sighting.score - cut, 0.0), weight)
            for sighting in self.sightings
            if sighting.placing or (not self._was_placed and sighting.score > rules.least_score)
        )

    def _best_rival(self) -> float:
        """The score of the second place at which corners fit."""
        placed = [(s.camera_in_plan.pose, s.score) for s in self.sightings if s.placing]
        return max((score for pose, score in placed if not pose.is_near(placed[0][0])), default=0)

    def _may_be_a_twin(self, belief: Volume) -> bool:
        """Whether the robot may as well be in a place that the plan draws like the best sighting.

        Hotel rooms and wards are furnished alike, so there even a perfect match proves nothing.
        """
        rules, pose = self._rules, self.sightings[0].camera_in_plan.pose
        twins = self._twins.of(pose, rules.twin_likeness)
        unknown = [twin for twin in twins if not self._looks_different(twin)]
        if not unknown or len(unknown) > _MOST_TWINS_WEIGHED:
            return bool(unknown)
        least = rules.twin_ruled_out_share * belief.around(pose)[1]
        return any(belief.around(twin)[1] > least for twin in unknown)

    def _looks_different(self, twin: Pose) -> bool:
        rows = np.flatnonzero(self._memory.spacings_from(twin) < _SAME_VIEW_SPACINGS)
        most = self._rules.different_similarity_share * self.sightings[0].similarity
        return len(rows) > 0 and self._memory.similarity(self._place, rows).max() < most


def _with_raised(belief: Volume, raised: Sequence[Raised], weight: float) -> Volume:
    """Where two reach the same state, the higher counts. Takes `belief` over."""
    device, xy = belief.grid.device, belief.places.xy
    places = [place.camera_in_plan.widened(CELL_M / 2, HEADING_STEP / 2) for place in raised]
    centres = upload(np.array([place.pose[:2] for place in places]), device)
    squared = torch.cdist(xy, centres).square() / xy.new_tensor([p.sigma_m**2 for p in places])
    nats = xy.new_tensor([place.nats for place in raised]) - squared / 2
    rows = (nats.amax(1) > 0).nonzero()[:, 0]
    turned = [(wrap(belief.headings - place.pose.yaw) / place.sigma_rad) ** 2 for place in places]
    gain = (nats[rows, :, None] - upload(np.array(turned), device) / 2).amax(1).clamp(min=0)
    belief.probability[rows] *= (weight * gain).exp()
    return Volume.of(belief.places, belief.probability, belief.first_heading)
