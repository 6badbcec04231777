"""Turns confirmed stretches of a drive into keyframes, and takes back what proves wrong."""

from __future__ import annotations

import math
import time
from collections import deque
from dataclasses import dataclass, field, replace

import numpy as np

from discofloc_ros.core.constants import RecallRules
from discofloc_ros.core.geometry.pose import Pose, UncertainPose
from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.core.measurement import Depths
from discofloc_ros.core.memory.keyframe import Change, Keyframe
from discofloc_ros.core.memory.memory import Memory, spacings
from discofloc_ros.core.memory.sightings import Sighting
from discofloc_ros.core.tracking.hypothesis import Hypothesis
from discofloc_ros.core.tracking.smoothing import Filtered, smoothed_stretch
from discofloc_ros.core.tracking.trust import Trust

# In updates: those that can be taken back (some 70 m), those that are learned at once, the later
# ones that smooth them, and those that make one pass.
_HELD, _BATCH, _LAG, _ONE_PASS = 250, 10, 25, 40
# A place keeps two looks, such as by day and by night, unless one has not been seen for a month.
_LOOKS, _STALE_S = 2, 30 * 86_400
_AGREEING_M, _AGREEING_RAD = 0.5, 0.15
_DOUBTED_M, _KNOWN_SPACINGS = 10.0, 2.0


@dataclass
class Moment:
    """One update. `changes` are what was learned from it, once it `is_learned`."""

    filtered: Filtered
    depths: Depths
    sightings: list[Sighting]
    is_learned: bool = False
    changes: list[Change] = field(default_factory=list)


class Learner:
    def __init__(self, memory: Memory, table: RayTable, rules: RecallRules) -> None:
        self._memory, self._table, self._rules = memory, table, rules
        self._moments: deque[Moment] = deque(maxlen=_HELD)
        self._unconfirmed, self._was_confirmed = 0, False
        self._disputed: Pose | None = None

    def note(self, moment: Moment, trust: Trust, continues: bool) -> None:
        """`trust` is that in the tracked place after this update."""
        if not continues:
            self.finish()
        elif self._was_confirmed and not trust.confirmed:
            self.take_back()
        confirmed, self._was_confirmed = trust.confirmed and trust.localized, trust.confirmed
        self._moments.append(moment)
        self._disputed = None if confirmed else self._disputed
        self._unconfirmed = 0 if confirmed else self._unconfirmed + 1
        if confirmed and sum(not held.is_learned for held in self._moments) >= _BATCH + _LAG:
            self.learn(_LAG)

    def lacks_the_view_from(self, camera: Pose) -> bool:
        return not (self._memory.spacings_from(camera) < _KNOWN_SPACINGS).any()

    def learn(self, lag: int = 0) -> None:
        """From all that is confirmed, but for the last `lag` updates."""
        moments = list(self._moments)[: max(len(self._moments) - self._unconfirmed, 0)]
        waiting = [i for i in range(len(moments) - lag) if not moments[i].is_learned]
        if not waiting:
            return
        first = waiting[0]
        placed = smoothed_stretch([moment.filtered for moment in moments[first:]], self._table)
        for index in waiting:
            moment, earlier = moments[index], moments[max(index - _ONE_PASS, 0) : index]
            if index - first in placed and moment.depths.corners is not None:
                this_pass = [change for before in earlier for change in before.changes]
                moment.changes = self._changes(moment, placed[index - first], this_pass)
            moment.is_learned = True
        self._memory.apply([change for index in waiting for change in moments[index].changes])

    def finish(self) -> None:
        """The next update will not follow from the last."""
        self.learn()
        self._moments.clear()

    def note_initial_pose(self, given_in_map: Pose, trusted_in_map: Pose) -> None:
        """The memory may overturn a pose once. If the user insists, it is the memory that errs."""
        if given_in_map.is_near(trusted_in_map):
            return
        self.take_back()
        if self._disputed and self._disputed.is_near(given_in_map):
            x, y, _ = self._table.grid.plan.plan_in_map.inverse() @ trusted_in_map
            apart_m = np.linalg.norm(self._memory.records["camera"][:, :2] - (x, y), axis=1)
            rows = np.flatnonzero(apart_m < _DOUBTED_M).tolist()
            near = filter(None, map(self._memory.keyframe, rows))
            self._memory.apply([Change(old, replace(old, passes=0)) for old in near])
        self._disputed = given_in_map

    def take_back(self) -> None:
        """The updates stay, so what a later fix bears out is learned again."""
        changes = [change for moment in self._moments for change in moment.changes]
        self._memory.apply([Change(after, before) for before, after in reversed(changes)])
        for moment in self._moments:
            moment.is_learned, moment.changes = False, []
        self._unconfirmed = len(self._moments)

    def _changes(self, moment: Moment, placed: Hypothesis, this_pass: list[Change]) -> list[Change]:
        camera, now_s = placed.pose, time.time()
        touched = {keyframe.id for change in this_pass for keyframe in change if keyframe}
        hits = [sighting for sighting in moment.sightings if self._is_hit(sighting, camera)]
        changes = [
            Change(before, _refined(before, hit, placed.camera_in_plan, now_s))
            for hit in hits
            if hit.keyframe.id not in touched and (before := self._memory.with_id(hit.keyframe.id))
        ]
        known = [hit.keyframe for hit in hits] + [after for _, after in this_pass if after]
        cameras = np.array([keyframe.camera for keyframe in known]).reshape(-1, 3)
        is_well_known = any(hit.score > self._rules.proving_score + 1 for hit in hits)
        if is_well_known or (spacings(cameras, camera) < 1).any():
            return changes
        stale = [old for old in self._stale(moment.depths, camera, now_s) if old.id not in touched]
        new = Keyframe.of(moment.depths, placed.camera_in_plan, now_s, math.exp(placed.log_scale))
        return [*changes, *(Change(old, None) for old in stale), Change(None, new)]

    def _is_hit(self, sighting: Sighting, camera: Pose) -> bool:
        pose, rules = sighting.camera_in_plan.pose, self._rules
        if sighting.placing is None:
            return sighting.similarity > rules.same_look_similarity and pose.is_near(camera)
        return (
            sighting.similarity > rules.least_look_similarity
            and pose.distance_to(camera) < _AGREEING_M
            and pose.angle_to(camera) < _AGREEING_RAD
        )

    def _stale(self, depths: Depths, camera: Pose, now_s: float) -> list[Keyframe]:
        """Those that make room for a new look of this view."""
        assert depths.prediction is not None
        memory, seen_s = self._memory, self._memory.records["seen_s"]
        here = (memory.spacings_from(camera) < 1) & memory.of_this_camera(depths.prediction.view)
        rows = sorted(np.flatnonzero(here).tolist(), key=lambda row: -seen_s[row])
        kept = [row for row in rows[: _LOOKS - 1] if now_s - seen_s[row] < _STALE_S]
        return [old for row in rows if row not in kept and (old := memory.keyframe(row))]


def _refined(keyframe: Keyframe, hit: Sighting, camera: UncertainPose, now_s: float) -> Keyframe:
    """`camera` weighs this keyframe against the plan already, so the keyframe simply follows it."""
    if hit.placing is None:
        return replace(keyframe, seen_s=now_s)
    pose, covariance = camera.then(hit.placing.step.pose.inverse())
    passes = keyframe.passes + 1
    return replace(keyframe, camera=pose, covariance=covariance, passes=passes, seen_s=now_s)
