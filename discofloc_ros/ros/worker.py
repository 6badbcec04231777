"""The thread that owns the localizer, so that the executor never waits for inference."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable
from functools import partial

from discofloc_ros.core.frame import Frame
from discofloc_ros.core.geometry.floor_plan import FloorPlan
from discofloc_ros.core.localizer import Localizer
from discofloc_ros.core.matching.grid import Grid
from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.io.messages.pairing import Capture
from discofloc_ros.io.messages.transforms import stamp_ns
from discofloc_ros.ros.handover import Result, Seed
from discofloc_ros.ros.log import Log
from discofloc_ros.ros.map_loader import MapLoader
from discofloc_ros.ros.model_loader import ModelLoader
from discofloc_ros.ros.node_settings import FlocSettings
from discofloc_ros.ros.odom_frame import OdomFrame
from discofloc_ros.ros.remembering import Remembering

_IMAGES_KEPT = 16
_IDLE_S, _CLOSING_S = 0.3, 2.0


class Worker:
    """The public methods are for the executor's thread, and return at once.

    `report` is called after each round in which images were processed; `idle` after every round;
    and `lose` when a new map voids the pose.
    """

    def __init__(
        self,
        settings: FlocSettings,
        log: Log,
        report: Callable[[Result], None],
        idle: Callable[[], None],
        lose: Callable[[], None],
    ) -> None:
        self._settings, self._log, self._report, self._idle = settings, log, report, idle
        self._lose = lose
        self._maps = MapLoader(log, partial(self._order, "map"), self._take_grid, self._take_table)
        self._captures: deque[Capture] = deque(maxlen=_IMAGES_KEPT)
        self._orders: deque[tuple[str, Callable[[], None]]] = deque()
        self._wake, self._running = threading.Event(), True
        self._odom = OdomFrame() if settings.visual_odometry and settings.use_odometry else None
        self._localizer: Localizer | None = None
        self._seed: Seed | None = None
        self._remembering, self._waking = Remembering(settings, log), False
        self._reporting = threading.Lock()
        self._forced = self._superseded = False
        self.loader = ModelLoader(settings, log)
        self._thread = threading.Thread(target=self._run, name="inference", daemon=True)
        self._thread.start()

    @property
    def has_table(self) -> bool:
        return self._localizer is not None

    @property
    def memory_status(self) -> tuple[str, list[str]]:
        """What the memory holds, and what is wrong with it."""
        localizer, fault = self._localizer, self._remembering.fault
        if localizer is None or localizer.memory is None:
            return "none", [fault] if fault else []
        advice = filter(None, (localizer.memory.store.trouble, localizer.memory_advice))
        return f"{len(localizer.memory)} keyframes", list(advice)

    def add(self, capture: Capture) -> None:
        self._captures.append(capture)
        self._wake.set()

    def set_plan(self, plan: FloorPlan, table_expected: bool) -> None:
        self._order("map", partial(self._maps.request, plan, table_expected))

    def offer_table(self, content: bytes) -> None:
        self._maps.tables.published = content

    def restart(self, seed: Seed | None, wake: bool = False) -> None:
        """From a pose, or from anywhere. In that case the work under way is never reported.

        To `wake` is to look for the saved pose too.
        """
        with self._reporting:
            self._superseded |= seed is None
            self._order("initial pose", partial(self._restart, seed, wake))

    def forget_saved_pose(self) -> None:
        self._order("memory", self._forget_saved_pose)

    def force_update(self) -> None:
        self._forced = True

    def close(self) -> None:
        """Waits a moment, for the memory to be saved."""
        self._running = False
        self._wake.set()
        self._thread.join(_CLOSING_S)

    def _order(self, source: str, order: Callable[[], None]) -> None:
        self._orders.append((source, order))
        self._wake.set()

    def _run(self) -> None:
        while self._running:
            self._wake.clear()
            with self._log.guard("model"):
                self.loader.load_if_due()
            while self._orders:
                source, order = self._orders.popleft()
                with self._log.guard(source):
                    order()
            with self._log.guard("map"):
                if self.loader.model is not None:
                    self._maps.start(self.loader.model.device)
            with self._log.guard("inference"):
                self._process()
            with self._log.guard("display"):
                self._idle()
            with self._log.guard("memory"):
                if self._localizer is not None:
                    self._remembering.save_if_due(self._localizer)
            self._wake.wait(_IDLE_S)
        self._maps.cancel()
        self._close_the_memory()

    def _take_grid(self, grid: Grid) -> None:
        """The old map stays in use while the table is made, if it looks like the new one."""
        if self._localizer and not self._localizer.would_hold_on(grid):
            self._leave_the_old_map()

    def _take_table(self, table: RayTable) -> None:
        assert self.loader.model is not None
        self._close_the_memory()
        memory = self._remembering.open(table, self.loader.model)
        if self._localizer is not None:
            self._localizer = self._localizer.on_another_map(table, memory)
            return
        self._localizer = Localizer(table, self.loader.model, self._settings, memory)
        with self._log.guard("initial pose"):
            self._restart(self._seed, self._waking)

    def _leave_the_old_map(self) -> None:
        self._close_the_memory()
        self._localizer, self._seed, self._waking = None, None, True
        self._lose()

    def _forget_saved_pose(self) -> None:
        if self._localizer is not None:
            self._localizer.forget_pose()

    def _close_the_memory(self) -> None:
        with self._log.guard("memory"):
            if self._localizer is not None:
                self._remembering.close(self._localizer)

    def _restart(self, seed: Seed | None, wake: bool) -> None:
        if seed and self._localizer and self._maps.is_busy:
            self._leave_the_old_map()  # The pose is meant for the new one.
        wake = seed.is_configured if seed else wake
        if self._localizer is None:
            self._seed, self._waking = seed, wake
            return
        if seed is None:
            self._localizer.reset()
        else:
            # Visual odometry knows nothing of the time before it begins.
            self._localizer.reset(seed.base_in_map, None if self._odom else seed.base_in_odom)
        if wake:
            self._remembering.wake(self._localizer)

    def _process(self) -> None:
        """The cheap step for every image that waits, the costly one for the newest."""
        with self._reporting:
            if self._orders:
                return
            self._superseded = False
        localizer, alone = self._localizer, not self._settings.use_odometry
        captures = [self._captures.popleft() for _ in range(len(self._captures))]
        if localizer is None:
            return
        odom = self._odom
        newest: tuple[Capture, Frame] | None = None
        for capture in captures[-1:] if alone else captures:
            if not (newest or self._forced or alone) and localizer.passes_over(*capture.place):
                continue
            with self._log.guard("image"):
                frame = capture.frame()
                frame.camera.check_fits(frame.image)
                older, newest = newest, (capture, odom.continued(frame) if odom else frame)
                if older:
                    localizer.follow(older[1])
        if newest is None:
            return
        if self._forced:
            self._forced = False
            localizer.request_update()
        capture, frame = newest
        estimate = localizer.locate_alone(frame) if alone else localizer.process(frame)
        if odom:
            frame = odom.placed(
                localizer.frame, capture.base_in_odom if capture.has_odometry else None
            )
        result = Result(
            frame,
            stamp_ns(capture.message),
            estimate,
            localizer.last,
            is_update=localizer.update is not None,
            is_reckoned=bool(odom) and not capture.has_odometry,
            warnings=tuple(localizer.summary.warnings()),
            keyframes=None if localizer.memory is None else localizer.memory.records,
        )
        with self._reporting:
            if self._running and not self._superseded:
                self._report(result)
