"""The poses of a stretch that can be trusted with hindsight.

As far back as one place was tracked, the filter's hypotheses are smoothed (Rauch, Tung and
Striebel). Before that, the hypothesis is run back into the search, while the images agree.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.core.tracking.hypothesis import Hypothesis, Observation
from discofloc_ros.core.tracking.trust import Trust

# A fix that was lost was already wrong for some updates.
BEFORE_A_LOSS = 15
_PASSES_AGREE_M, _SHARP_M = 0.4, 0.3


class Filtered(NamedTuple):
    """One update, and the tracker's hypothesis after it, which `follows` the last or is new."""

    observation: Observation
    hypothesis: Hypothesis
    follows: bool


def smoothed_stretch(updates: Sequence[Filtered], table: RayTable) -> dict[int, Hypothesis]:
    """By the index of the update. The last one's hypothesis must be right."""
    first = len(updates) - 1
    smoothed = {first: updates[first].hypothesis}
    while first and updates[first].follows:
        filtered, step = updates[first - 1].hypothesis, updates[first].observation.step
        earlier = filtered.smoothed(step, smoothed[first])
        if earlier.pose.distance_to(filtered.pose) > _PASSES_AGREE_M:
            break
        smoothed[first := first - 1] = earlier
    observations = [update.observation for update in updates[: first + 1]]
    smoothed |= _backwards(observations, smoothed[first], table)
    return {i: place for i, place in smoothed.items() if place.camera_in_plan.sigma_m < _SHARP_M}


def _backwards(
    observations: Sequence[Observation], hypothesis: Hypothesis, table: RayTable
) -> dict[int, Hypothesis]:
    """Ends at the last observation with which the images still agreed."""
    trust = replace(Trust.given(hypothesis.constants.trust), cusum_nats=0.0)
    agreed: dict[int, Hypothesis] = {}
    doubtful = {}
    for index in reversed(range(len(observations) - 1)):
        later = observations[index + 1]
        earlier = replace(observations[index], step=later.step.backwards(), weight=later.weight)
        hypothesis = doubtful[index] = hypothesis.after(earlier, table)
        trust.note(hypothesis.log_ratio)
        trust.judge(hypothesis, mass=1.0, near_mass=1.0)
        if not trust.localized or hypothesis.camera_in_plan.sigma_m > 2 * _SHARP_M:
            return dict(list(agreed.items())[:-BEFORE_A_LOSS])
        if trust.cusum_nats == 0:
            agreed.update(doubtful)
            doubtful.clear()
    return agreed
