"""What is timed on one floor."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

import torch

from discofloc_ros.core.device import upload
from discofloc_ros.core.frame import Frame
from discofloc_ros.core.geometry.floor_plan import FloorPlan
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.core.localizer import Localizer
from discofloc_ros.core.matching.cells import CELL_M, HEADINGS
from discofloc_ros.core.matching.grid import Grid
from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.core.matching.scores import CELL_BLUR, match_cells
from discofloc_ros.core.matching.search import search
from discofloc_ros.core.perception.model import Model
from discofloc_ros.core.perception.prediction import Predictor, network_input
from discofloc_ros.core.settings import Settings
from discofloc_ros.tools.timing.baseline import RAYS_MATCHED, Baseline, PlainTable
from discofloc_ros.tools.timing.stopwatch import Stopwatch

_BASELINE_RUNS = 3


@dataclass(frozen=True)
class Workload:
    """`frames` begin at `start`. `repeats` updates of each kind are timed."""

    model: Predictor
    frames: Sequence[Frame]
    start: Pose
    repeats: int

    def time_ours(self, plan: FloorPlan, watch: Stopwatch) -> None:
        with watch.timing("ray table"):
            table = RayTable.cast(Grid(plan, self.model.device))
        localizer = Localizer(table, self.model, Settings())
        for name, start in (("global", None), ("tracking", self.start)):
            # Apart, since timing a stage makes a GPU wait.
            self._drive(localizer, start, watch, watch.timing, f"{name} update")
            self._drive(localizer, start, watch, watch.timing_stages, name)
        rays = localizer.last.observation.rays
        cells = torch.arange(len(table.grid)).to(table.bins.device)
        assert rays is not None
        image = upload(network_input(self.frames[0], self.model.config)[0][None], self.model.device)
        for _ in range(self.repeats):
            with watch.timing("global matching"):
                search(table, rays).dafpm()
            with watch.timing("global matching, every cell"):
                match_cells(table, cells, rays, 0.0, CELL_BLUR).exp_()
            if isinstance(self.model, Model):
                with watch.timing("backbone"):
                    self.model.backbone(image)

    def time_baseline(self, plan: FloorPlan, backbone_name: str, watch: Stopwatch) -> None:
        device, runs = self.model.device, min(self.repeats, _BASELINE_RUNS)
        on_our_grid = PlainTable(plan, device, CELL_M, HEADINGS)
        for _ in range(runs):
            with watch.timing("baseline matching, our grid"):
                on_our_grid.dafpm(torch.ones(RAYS_MATCHED, device=device))
        del on_our_grid
        baseline = Baseline(plan, backbone_name, device)
        with watch.timing_stages("baseline"):
            baseline.locate(self.frames[0].image)
        for frame in self.frames[:runs]:
            with watch.timing("baseline update"):
                baseline.locate(frame.image)

    def _drive(
        self,
        localizer: Localizer,
        start: Pose | None,
        watch: Stopwatch,
        timed: Callable[[str], AbstractContextManager[None]],
        name: str,
    ) -> None:
        """Only updates that follow on in the state asked for are timed."""
        localizer.reset(start)
        localizer.process(self.frames[0])
        done = 0
        for frame in self.frames[1:]:
            if done == self.repeats or localizer.last.localized != (start is not None):
                return
            with watch.kept_if(lambda: localizer.update is not None), timed(name):
                localizer.process(frame)
            done += localizer.update is not None
