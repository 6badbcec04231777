"""How a run has gone, in the words that both `localize` and the node's diagnostics use."""

from __future__ import annotations

import math
from collections import Counter

from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.core.trouble import Trouble

ADVICE = "run `discofloc check MAP RECORDING` on a drive, to find what is wrong with the set-up"
# Warnings speak of about this much travel, so that they end when their cause has.
_MEMORY_M, _SHORTEST_M, _LONGEST_STEP_M = 100.0, 5.0, 1.0
# A search that takes longer than this is worth a word.
_SEARCH_M = 30.0
_USUAL_SHARE, _POOR_SHARE, _OFTEN_LOST = 0.15, 0.7, 2.5
_NO_FAULT = None, Trouble.SEARCHING, Trouble.AMBIGUOUS, Trouble.VAGUE


class Summary:
    """Counts since the start. `first_fix_m` is the travel until the first `localized` pose."""

    def __init__(self) -> None:
        self.images = self.localized = self.losses = 0
        self.travel_m = 0.0
        self.first_fix_m: float | None = None
        self._base: Pose | None = None
        self._was_localized = False
        self._recent: Counter[Trouble | str | None] = Counter()

    def note(self, base_reckoned: Pose, localized: bool, trouble: Trouble | None) -> None:
        step_m = min(base_reckoned.distance_to(self._base or base_reckoned), _LONGEST_STEP_M)
        lost = self._was_localized and not localized
        self._base, self._was_localized = base_reckoned, localized
        self.images, self.localized = self.images + 1, self.localized + localized
        self.travel_m, self.losses = self.travel_m + step_m, self.losses + lost
        if localized and self.first_fix_m is None:
            self.first_fix_m = self.travel_m
        amounts: dict = {"all": step_m, trouble: step_m, "losses": lost}
        if self.first_fix_m is not None:
            amounts |= {"since the first fix": step_m, "localized": step_m * localized}
        kept = math.exp(-step_m / _MEMORY_M)
        self._recent = Counter({name: kept * amount for name, amount in self._recent.items()})
        self._recent.update(amounts)

    def warnings(self, ended: bool = False) -> list[str]:
        """Empty while all goes well. Otherwise the last of them is the `ADVICE`.

        A run that has `ended` with no fix went badly, however short it was.
        """
        recent, found = self._recent, []
        search_m = self.travel_m if self.first_fix_m is None else self.first_fix_m
        if self.first_fix_m is None and (ended or search_m > _SEARCH_M):
            found.append(f"no fix has come in {search_m:.0f} m: it usually takes 5 to 20 m")
        elif ended and search_m > _SEARCH_M:
            found.append(f"the first fix took {search_m:.0f} m: it usually takes 5 to 20 m")
        fixed_m = recent["since the first fix"]
        if fixed_m - recent["localized"] > max(_SHORTEST_M, (1 - _POOR_SHARE) * fixed_m):
            share = recent["localized"] / fixed_m
            found.append(f"the fix does not last: it held over {share:.0%} of the recent travel")
        elif recent["losses"] > _OFTEN_LOST:
            found.append(f"the fix is often lost: {self.losses} times so far")
        for trouble in Trouble:
            if trouble not in _NO_FAULT and recent["all"] > _SHORTEST_M:
                share = recent[trouble] / recent["all"]
                if share > _USUAL_SHARE:
                    found.append(f"over {share:.0%} of the recent travel, {trouble.value}")
        return [*found, ADVICE] if found else []
