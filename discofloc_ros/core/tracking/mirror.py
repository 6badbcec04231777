"""Would the images fit the map better if it were mirrored?

A corridor of offices looks much the same in a mirror, so some wrong place can win on a mirrored
map, and agree with the images for a long way. Only the comparison shows that it is second best.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from discofloc_ros.core.constants import Constants
from discofloc_ros.core.geometry.pose import Pose, UncertainPose
from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.core.matching.scores import match_places
from discofloc_ros.core.matching.search import search
from discofloc_ros.core.matching.volume import Volume
from discofloc_ros.core.tracking.belief import propagated, weighed
from discofloc_ros.core.tracking.hypothesis import Observation

_FLIP = np.array([1, -1, -1])
# A symmetric building never settles the question, so it is asked for about 40 m.
_SETTLED_NATS, _MOST_UPDATES = 8.0, 150


class MirrorTest:
    """A second search, with left and right swapped in every ray and step.

    `lead_nats` is by how much it has explained the images better than the real one.
    """

    def __init__(self, table: RayTable, constants: Constants) -> None:
        self._table, self._constants = table, constants
        self._belief: Volume | None = None
        self._updates = 0
        self.lead_nats = 0.0

    @property
    def is_over(self) -> bool:
        return self.lead_nats < -_SETTLED_NATS or self._updates > _MOST_UPDATES

    def update(self, observation: Observation, power: float, unmirrored_nats: float) -> None:
        self._updates += 1
        (pose, covariance), rays = observation.step, observation.rays
        rays = rays and replace(rays, likelihood=rays.likelihood[:, ::-1])
        if self._belief is None:
            self._belief = Volume.uniform(search(self._table, rays).places)
        else:
            step = UncertainPose(Pose(*(_FLIP * pose)), covariance * np.outer(_FLIP, _FLIP))
            self._belief = propagated(self._belief, step, None, self._constants.motion)
        if rays is not None:
            places, first_heading = self._belief.places, self._belief.first_heading
            scores = match_places(self._table, places, rays, first_heading)
            self._belief, nats = weighed(self._belief, scores, power)
            self.lead_nats += float(nats) - unmirrored_nats
