"""Looks for a drive on the map at many scales at once, and on the map's mirror image.

The map is never redrawn. Each search sees the drive's steps and rays as they would be in that
map's own metres, and searches that fall far behind are dropped.
"""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from scipy import ndimage

from discofloc_ros.core.constants import Constants
from discofloc_ros.core.geometry import range_bins
from discofloc_ros.core.geometry.pose import Pose, UncertainPose
from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.core.matching.scores import match_places
from discofloc_ros.core.matching.search import search
from discofloc_ros.core.matching.volume import Volume
from discofloc_ros.core.odometry.bundle import Vote
from discofloc_ros.core.tracking.belief import propagated, weighed, with_kidnapping
from discofloc_ros.core.tracking.hypothesis import Hypothesis, LogRatio, Observation
from discofloc_ros.tools.checking.path_scale import path_scale

_SCALE_STEP = 0.09
LOG_SCALES = _SCALE_STEP * np.arange(-4, 5)
# After so many updates, only so many searches go on; and of each kind, the best.
_UPDATES, _SEARCHES = (30, 50, 80, 120), (18, 10, 6, 3)
_FAR_BEHIND_NATS, _CLEAR_LEAD_NATS, _SURE_MASS, _SAME_PLACE_M = 20.0, 10.0, 0.85, 1.5
_FEWEST_UPDATES = 45
_ANCHOR_EVERY, _ANCHORS = 15, 3
# In one room, this share of the path is in sight from the rest of it.
_IN_SIGHT_SHARE = 0.65


@dataclass(frozen=True)
class Placing:
    """How the drive fits the map, or its mirror image, at the best scale.

    `log_scale` is of the factor for the map's resolution that makes it agree with the motion.
    `nats` is the search's log evidence. `agreement` is the share of the expected evidence that the
    best path reaches, as in `Trust`, and `search_share` is the same for the search. `room_m` is the
    width of the room if the drive stays in one, and otherwise infinite. It `is_unique` unless the
    drive fits some other place nearly as well, at that scale or at the map's own.
    """

    log_scale: Vote
    nats: float
    agreement: float
    search_share: float
    room_m: float
    is_unique: bool


class _Path(NamedTuple):
    """Of its `ratio` all counts; its `agreeing` updates are those after `start`."""

    ratio: LogRatio
    start: UncertainPose
    agreeing: list[Observation]
    xy: list[tuple[float, float]]


class _Search:
    def __init__(
        self, table: RayTable, constants: Constants, log_scale: float, mirrored: bool
    ) -> None:
        self._table, self._constants = table, constants
        self.log_scale, self.mirrored, self.nats = log_scale, mirrored, 0.0
        self._belief: Volume | None = None
        self._seen: list[Observation] = []
        self._anchors: list[tuple[float, int, UncertainPose]] = []

    def update(self, observation: Observation, cut: bool) -> None:
        observation = self._as_on_the_map(observation)
        rays, motion = observation.rays, self._constants.motion
        if self._belief is None:
            belief = Volume.uniform(search(self._table, rays).places)
        else:
            # The true scale lies between those that are tried, and errs alike in every step.
            slack_m = _SCALE_STEP * observation.step.pose.distance_to(Pose())
            belief = propagated(self._belief, observation.step.widened(slack_m, 0), None, motion)
        if cut:
            belief = with_kidnapping(belief, motion.kidnap_chance_after_a_cut)
        if rays is not None:
            scores = match_places(self._table, belief.places, rays, belief.first_heading)
            power = observation.weight * self._constants.evidence.rays_in_sequence
            belief, nats = weighed(belief, scores, power)
            self.nats += float(nats)
        self._belief = belief
        self._seen.append(observation)
        if len(self._seen) % _ANCHOR_EVERY == 0:
            place, mass = belief.best(None)
            self._anchors.append((round(mass, 1), len(self._seen) - 1, place))

    def placing(self, as_stated: _Search) -> Placing:
        """Follows the surest places both ways, more finely and with the scale free."""
        pairs = zip(self._anchors, as_stated._anchors, strict=True)
        apart_m = [ours.pose.distance_to(theirs.pose) for (*_, ours), (*_, theirs) in pairs]
        is_unique = max(self._anchors)[0] > _SURE_MASS and (
            self.nats > as_stated.nats + _CLEAR_LEAD_NATS
            or statistics.median(apart_m[1:]) < _SAME_PLACE_M
        )
        paths = [self._followed(*anchor[1:]) for anchor in sorted(self._anchors)[::-2][:_ANCHORS]]
        path = max(paths, key=lambda path: path.ratio.observed)
        longer, sigma = path_scale(path.start, path.agreeing, self._table, self._constants)
        observed, expected = path.ratio
        log_scale = Vote(self.log_scale - longer, sigma)
        shares = np.array([observed, self.nats / self._constants.evidence.rays_in_sequence])
        agreement, search_share = (shares / max(expected, 1e-6)).tolist()
        return Placing(
            log_scale, self.nats, agreement, search_share, _room_m(self._table, path.xy), is_unique
        )

    def _as_on_the_map(self, observation: Observation) -> Observation:
        """In the map's own metres, and with what that kind of map shows."""
        (pose, covariance), rays = observation.step, observation.rays
        side, shrink = -1 if self.mirrored else 1, math.exp(-self.log_scale)
        factors = np.array([shrink, side * shrink, side])
        step = UncertainPose(Pose(*(factors * pose)), covariance * np.outer(factors, factors))
        if rays is not None:
            shift = 0, 0, -self.log_scale / range_bins.STEP
            likelihood = ndimage.shift(rays.likelihood[:, ::side], shift, order=1, mode="nearest")
            share = self._constants.rays.furniture_share
            rays = replace(rays, likelihood=likelihood, furniture_share=share)
        return Observation(step, rays, observation.weight)

    def _followed(self, index: int, place: UncertainPose) -> _Path:
        motion = self._constants.motion
        motion = replace(motion, scale_sigma=max(motion.scale_sigma, _SCALE_STEP / 2))
        start = Hypothesis.starting_at(place, replace(self._constants, motion=motion))
        seen, ends, total, xy = self._seen, [], np.zeros(2), []
        backwards = [
            Observation(later.step.backwards(), earlier.rays, later.weight)
            for later, earlier in zip(seen[index:0:-1], seen[index - 1 :: -1], strict=False)
        ]
        for observations in (backwards, seen[index + 1 :]):
            path = [start]
            for observation in observations:
                path.append(path[-1].after(observation, self._table))
            ratios = np.array([hypothesis.log_ratio for hypothesis in path])
            # Where the path stops agreeing it has been lost, and says nothing more of the scale.
            count = int((ratios @ (1, -self._constants.trust.poor_agreement)).cumsum().argmax())
            ends.append((count, path[count].camera_in_plan))
            xy += [(h.pose.x, h.pose.y) for h in path[: count + 1 : 4]]
            total += ratios.sum(axis=0)
        (earlier, first), (later, _) = ends
        agreeing = seen[index - earlier + 1 : index + later + 1]
        return _Path(LogRatio(*total.tolist()), first.widened(0.15, 0.03), agreeing, xy)


def placed(
    table: RayTable, drive: Sequence[tuple[Observation, bool]], constants: Constants
) -> tuple[Placing, Placing] | None:
    """On the map and on its mirror image. Each update says whether the robot may have been carried.

    None if the drive is too short.
    """
    if len(drive) < _FEWEST_UPDATES:
        return None
    searches = [_Search(table, constants, s, m) for s in LOG_SCALES for m in (False, True)]
    as_stated = next(one for one in searches if not one.log_scale and not one.mirrored)
    for number, (observation, cut) in enumerate(drive):
        for one in searches:
            one.update(observation, cut)
        searches.sort(key=lambda one: -one.nats)
        best = [next(one for one in searches if one.mirrored == m) for m in (False, True)]
        ahead = searches[: int(np.interp(number, _UPDATES, _SEARCHES))]
        ahead = [one for one in ahead if one.nats > searches[0].nats - _FAR_BEHIND_NATS]
        searches = [one for one in searches if one in (*best, *ahead, as_stated)]
    return best[0].placing(as_stated), best[1].placing(as_stated)


def _room_m(table: RayTable, path_xy: list[tuple[float, float]]) -> float:
    xy, cast = torch.tensor(path_xy), table.grid.caster.cast
    apart = xy - xy[:, None]
    towards_m = cast(xy[:, None], apart[..., 1].atan2(apart[..., 0]), range_bins.MAX_M).cpu()
    if (towards_m >= apart.norm(dim=2)).float().mean() < _IN_SIGHT_SHARE:
        return math.inf
    around_m = cast(xy[:, None], torch.arange(0, math.tau, 0.2), range_bins.MAX_M)
    return max(2 * float(around_m.clamp(max=range_bins.MAX_M).mean()), 1.0)
