"""The localizer as a lifecycle node with AMCL's interface."""

from __future__ import annotations

from typing import Any

from geometry_msgs.msg import PoseWithCovarianceStamped
from nav_msgs.msg import OccupancyGrid
from rclpy.clock import JumpThreshold
from rclpy.duration import Duration
from std_msgs.msg import UInt8MultiArray
from std_srvs.srv import Empty
from tf2_ros import Buffer, TransformBroadcaster, TransformListener

from discofloc_ros.core.device import choose_device
from discofloc_ros.core.errors import InputError
from discofloc_ros.core.geometry.floor_plan import FloorPlan
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.core.trouble import Trouble
from discofloc_ros.io.messages.optics import Optics
from discofloc_ros.io.messages.pairing import Capture
from discofloc_ros.io.messages.transforms import NS_PER_S, frame_name, stamp_ns
from discofloc_ros.ros import conversions
from discofloc_ros.ros.camera_feed import CameraFeed
from discofloc_ros.ros.displays import Displays
from discofloc_ros.ros.endpoints import LATCHED
from discofloc_ros.ros.handover import Result, Seed
from discofloc_ros.ros.health import NO_TF, Condition, Health
from discofloc_ros.ros.initial_poses import InitialPoses, is_placeholder
from discofloc_ros.ros.managed_node import ManagedNode
from discofloc_ros.ros.node_settings import FlocSettings
from discofloc_ros.ros.odom_output import OdomOutput
from discofloc_ros.ros.optional import optional_type
from discofloc_ros.ros.pose_output import PoseOutput
from discofloc_ros.ros.worker import Worker

_BACK_IN_TIME = JumpThreshold(min_forward=None, min_backward=Duration(seconds=-1))


class FlocNode(ManagedNode[FlocSettings]):
    def __init__(self) -> None:
        super().__init__("floc", FlocSettings)
        self._transforms = Buffer()
        self._listener = TransformListener(self._transforms, self)
        self._broadcaster = TransformBroadcaster(self)
        # A bag that loops turns time back, and Humble's buffer would then refuse all that is new.
        self._time_jumps = self.get_clock().create_jump_callback(
            _BACK_IN_TIME, post_callback=lambda _: self._transforms.clear()
        )
        self._latest: Result | None = None
        self._latest_update: Result | None = None
        self._initial = InitialPoses(self.log, self.notes)

    def set_up(self, settings: FlocSettings) -> None:
        choose_device(settings.device)
        self._given, endpoints = settings, self.while_configured
        self._optics = Optics(settings, self.resolve_topic_name("image"))
        self._plan: FloorPlan | None = None
        endpoints.subscribe(OccupancyGrid, settings.map_topic, self._on_map, LATCHED)
        endpoints.subscribe(UInt8MultiArray, "ray_table", self._on_table, LATCHED)
        endpoints.subscribe(PoseWithCovarianceStamped, "initialpose", self._on_pose_topic, 10)
        endpoints.serve(Empty, "reinitialize_global_localization", self._on_search_anew)
        endpoints.serve(Empty, "request_nomotion_update", lambda _: self._worker.force_update())
        if service := optional_type("nav2_msgs.srv", "SetInitialPose"):
            endpoints.serve(
                service, "set_initial_pose", lambda ask: self._on_initial_pose(ask.pose)
            )
        self._odom: OdomOutput | None = None
        if settings.visual_odometry and settings.use_odometry:
            self._odom = OdomOutput(endpoints, settings, self._broadcaster, self._on_rival)
        elif settings.visual_odometry:
            self.log.warn("visual_odometry does nothing while use_odometry is false")
        self._worker = Worker(settings, self.log, self._on_processed, self._show, self._lose)

    def start(self) -> None:
        settings, endpoints = self._given, self.while_active
        self._output = PoseOutput(endpoints, settings, self._broadcaster, self._wheels)
        self._displays = Displays(endpoints, settings)
        self._health = Health(endpoints, self._condition)
        self._feed = CameraFeed(
            endpoints,
            settings,
            self._optics,
            self._transforms,
            self._on_capture,
            self._has_odometry,
        )
        self._worker.restart(None, wake=True)
        self._initial.activate(settings)
        self._pass_on = endpoints.until_done(0.1, self._pass_initial_pose)

    def stop(self) -> None:
        self._worker.restart(None)
        if self._latest is not None:
            latest, self._latest, self._latest_update = self._latest, None, None
            kept = latest.estimate.localized and not self._given.always_reset_initial_pose
            seed = Seed(latest.estimate.base_in_map, latest.frame.base_in_odom)
            self._initial.remembered = seed if kept else None
        self._output.close()
        self._displays.close()

    def tear_down(self) -> None:
        self._worker.close()

    def _on_map(self, message: Any) -> None:
        if self._plan is not None and self._given.first_map_only:
            return
        plan, old = conversions.plan_of(message), self._plan
        if old and (old.fingerprint, old.plan_in_map) == (plan.fingerprint, plan.plan_in_map):
            return
        if frame_name(message.header.frame_id) != self._given.global_frame_id:
            self.log.warn(
                f"the map's frame is {message.header.frame_id!r}; it is taken to be "
                f"global_frame_id, {self._given.global_frame_id!r}"
            )
        if abs(plan.plan_in_map.yaw) > 1e-6:
            self.log.warn("the map's origin has a yaw: we honour it, but Nav2's costmap will not")
        self._plan = plan
        self._worker.set_plan(
            plan, table_expected=self.count_publishers(self.resolve_topic_name("ray_table")) > 0
        )

    def _on_table(self, message: Any) -> None:
        self._worker.offer_table(bytes(message.data))

    def _on_pose_topic(self, message: Any) -> None:
        if self._initial.is_protected and is_placeholder(message, self._given.global_frame_id):
            self._worker.force_update()  # Its sender waits for amcl_pose.
            raise InputError(
                "ignored: an unstamped pose at the origin is the simple commander's placeholder, "
                "and the node has a pose. Stamp the message if the robot really is there"
            )
        self._on_initial_pose(message)

    def _on_initial_pose(self, message: Any) -> None:
        base_in_map = conversions.initial_pose_of(message, self._given.global_frame_id)
        protect = not is_placeholder(message, self._given.global_frame_id)
        self._initial.give(Seed(base_in_map, None), stamp_ns(message), protect)
        if self.is_active:
            self._pass_on()

    def _pass_initial_pose(self) -> bool:
        if self.is_active and (seed := self._initial.take(self._feed.odometry_at)):
            self._worker.restart(seed)
        return not self._initial.is_waiting

    def _on_search_anew(self, _: Any) -> None:
        self._worker.restart(None)
        self._worker.forget_saved_pose()
        self._initial.forget()
        self._lose()

    def _lose(self) -> None:
        """On either thread."""
        self._latest = self._latest_update = self._initial.remembered = None
        if self.is_active:
            self._output.distrust()

    def _has_odometry(self) -> bool:
        return self._odom.has_rival if self._odom else self._given.use_odometry

    def _wheels(self) -> tuple[Pose, int] | None:
        return self._feed.newest_odometry() if self._has_odometry() else None

    def _on_rival(self) -> None:
        if self.is_active:
            self._output.distrust("the odom frame has changed hands")

    def _on_capture(self, capture: Capture) -> None:
        self._pass_initial_pose()
        doze, latest = self._feed.doze, self._latest
        self._output.note_image(stamp_ns(capture.message), is_late=doze.is_on)
        self._worker.add(capture)
        is_calm = latest is not None and latest.estimate.trouble in (None, Trouble.SEARCHING)
        has_wheels = capture.has_odometry and self._odom is None
        doze.note(*capture.place[:2], is_calm and has_wheels)

    def _on_processed(self, result: Result) -> None:
        """On the worker's thread."""
        if not self.is_active:
            return
        self._latest = result
        if result.is_update:
            self._latest_update = self._latest_update if result.update.rested else result
            if result.estimate.localized:
                self._initial.note_fix()
            self._health.note_update(
                (self.get_clock().now().nanoseconds - result.stamp_ns) / NS_PER_S
            )
        if self._odom is None or self._odom.send(result):
            self._output.take(result)

    def _show(self) -> None:
        """On the worker's thread."""
        if self.is_active and (latest := self._latest_update):
            self._displays.show(latest)

    def _condition(self) -> Condition:
        condition, (memory, advice) = self._of_the_pose(), self._worker.memory_status
        return condition._replace(memory=memory, advice=condition.advice + advice)

    def _of_the_pose(self) -> Condition:
        worker, device, missing = self._worker, self._worker.loader.runs_on, []
        if not device:
            missing.append(f"the model: {worker.loader.fault or 'it is loading'}")
        if self._plan is None:
            topic = self.resolve_topic_name(self._given.map_topic)
            missing.append(
                f"a map on {topic}: start a map server, or set the launch argument map:="
            )
        elif device and not worker.has_table:
            missing.append("the map's ray table")
        missing += filter(None, [self._feed.missing()])
        if missing and not self._output.localized:
            return Condition("waiting", [f"waiting for {what}" for what in missing], device)
        trouble, latest = self._output.trouble, self._latest
        warnings = list(latest.warnings) if latest else []
        if self._output.localized:
            advice = [trouble.value] if trouble else [f"waiting for {what}" for what in missing]
            return Condition("localized", advice + warnings, device)
        if not self._given.use_odometry:
            return Condition("single images", [], device)
        advice = [f"{(trouble or Trouble.SEARCHING).value}. {NO_TF}"]
        return Condition("searching", advice + warnings, device)
