"""Dead reckoning that holds the wheels against the images.

While they agree it is the wheels' own, which parallax then refines. Where the scene as a whole
refutes them it follows the images, and where neither can be believed it says so.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from discofloc_ros.core.frame import Frame
from discofloc_ros.core.geometry.pose import MAX_STEP_M, Pose, wrap
from discofloc_ros.core.odometry.image_quality import flaw_of
from discofloc_ros.core.odometry.landmarks import Landmarks, log_scale_of
from discofloc_ros.core.odometry.parallax import Parallax, triangulate
from discofloc_ros.core.odometry.stamp_offset import StampOffset
from discofloc_ros.core.odometry.tracks import Flow, GreyImage, Tracks
from discofloc_ros.core.odometry.wheel_check import AT_REST_M, Verdict, WheelCheck
from discofloc_ros.core.perception.prediction import Prediction
from discofloc_ros.core.perception.upright import View
from discofloc_ros.core.trouble import Trouble

# The speeds that a robot may have while its wheels lie and the images are blind.
_UNSEEN_M_PER_S, _UNSEEN_RAD_PER_S = 0.4, 0.4
# Nothing checks the wheels while the camera is blind.
_BLIND_DRIFT, _BLIND_DRIFT_RAD_PER_M, _BRIEFLY_M = 0.15, 0.06, 0.3
_CORNERS_IN_RESERVE, _LANDMARKS_TO_CARRY = 40, 40
# A view with so few of the corners, and so little likeness, is another scene. After a longer
# step, or from a bare wall, it has changed of itself.
_LOST_SHARE, _LOST_LIKENESS, _LOST_LIKENESS_AT_REST = 0.12, 0.55, 0.85
_COMPARABLE_M, _AGREEING_M, _WELL_TRACKED_CORNERS = 0.45, 0.15, 50
# A parked robot waits this long for its old view to come back, as after a passer-by.
_PATIENCE_S, _WORN_SHARE = 5.0, 0.5
# A step of metres, plus metres per second, that is unlikely; and one that no indoor robot makes.
_HASTY, _IMPOSSIBLE, _IMPOSSIBLE_TURN = (0.5, 2.5), (1.0, 4.0), (1.2, 6.0)
# Stamps may be absent, so time is counted in steps of at least this.
_SHORTEST_STEP_S = 0.02


@dataclass
class Doubt:
    """What has gone wrong since the last update, beyond odometry's ordinary noise.

    `cut` means that the robot may be anywhere.
    """

    sigma_m: float = 0.0
    sigma_rad: float = 0.0
    cut: bool = False


class Odometer:
    """`camera` is the reckoned pose at the newest frame, in a frame that starts as odometry's.

    `trouble` is that frame's, and `flawed` says that its image must not be used. `blind_m` is the
    travel since the last image that could be.
    """

    camera: Pose

    def __init__(self, checking: bool) -> None:
        """Without `checking`, the wheels and the images are both believed."""
        self._checking, self._tracks = checking, Tracks()
        self._wheels, self._stamps = WheelCheck(), StampOffset()
        self._frame: Frame | None = None
        self._image: GreyImage | None = None
        self._held: Flow | None = None
        self._landmarks: Landmarks | None = None
        self._odom_in_reckoned: Pose | None = None
        self._at_tracks, self._verdict, self._doubt = Pose(), Verdict(), Doubt()
        self._waited_s = self.blind_m = self._seen_off_the_wheels_m = 0.0
        self._well_tracked = self._view_changed = self.flawed = self.wants_update = False
        self.trouble: Trouble | None = None

    @property
    def frame(self) -> Frame:
        assert self._frame is not None
        return self._frame

    @property
    def view(self) -> View | None:
        return self._image.view if self._image else None

    @property
    def doubt(self) -> Doubt:
        known, verdict = self._doubt, self._verdict
        sigmas = known.sigma_m + verdict.sigma_m, known.sigma_rad + verdict.sigma_rad
        return replace(known) if verdict.step else Doubt(*sigmas, known.cut)

    @property
    def is_briefly_blind(self) -> bool:
        return self.flawed and self.blind_m <= _BRIEFLY_M

    def follow(self, frame: Frame, tracking: bool) -> None:
        before, self._frame = self._frame or frame, frame
        elapsed_s = max(frame.stamp_s - before.stamp_s, _SHORTEST_STEP_S)
        previous = frame.camera_in_odom if before is frame else self.camera
        shift, last_seen = self._odom_in_reckoned, self._verdict.seen
        self.camera = shift @ frame.camera_in_odom if shift else frame.camera_in_odom
        self._verdict, self.trouble = Verdict(), None
        step_m = frame.base_in_odom.distance_to(before.base_in_odom)
        leapt = step_m > min(np.dot(_IMPOSSIBLE, (1, elapsed_s)), MAX_STEP_M) or (
            frame.base_in_odom.angle_to(before.base_in_odom)
            > np.dot(_IMPOSSIBLE_TURN, (1, elapsed_s))
        )
        if leapt:
            self._move_to(previous)
            self._wheels.suspect()
        if tracking:
            self._look(GreyImage(frame), previous, last_seen, elapsed_s)
        unseen = self._verdict.seen is None
        if leapt or (unseen and step_m > np.dot(_HASTY, (1, elapsed_s))):
            self.trouble, self.wants_update = Trouble.JUMPED, True
            self._doubt.cut |= unseen
        self._stamps.note_wheels(frame.stamp_s, frame.camera_in_odom)
        if self._stamps.is_harmful:
            self.trouble = Trouble.MISTIMED

    @property
    def is_calm(self) -> bool:
        """Whether nothing has been amiss since the last update, nor is now."""
        is_troubled = self.trouble or self.flawed or self.wants_update or self._wheels.is_suspect
        return not (is_troubled or self._verdict.step or self.doubt != Doubt())

    @property
    def can_spare_the_network(self) -> bool:
        """Whether the wheels can be checked after the next update without new depths."""
        if not (self.is_calm and self._checking):
            return self.is_calm
        if self._landmarks is None or self._verdict.seen is None or self._held:
            return False
        return self._landmarks.count_among(self._tracks) >= _LANDMARKS_TO_CARRY

    def update(self, prediction: Prediction | None, since: Pose | None) -> Parallax:
        """Makes the newest image a keyframe, and the one that later steps are seen from.

        Without a `prediction`, the old landmarks are carried over.
        """
        self._doubt, self.wants_update = Doubt(), False
        if self.flawed or self._frame is None or self._image is None:
            return Parallax()
        if self._held:
            self._accept(self._held)
        self._tracks.keep_as_keyframe(self.camera)
        parallax, stamp_s = triangulate(self._tracks, since), self._frame.stamp_s
        if self._landmarks and self._verdict.seen:
            self._stamps.note_seen(self._landmarks.stamp_s, stamp_s, self._verdict.seen)
        if prediction and self._checking:
            log_scale = self._wheels.learnt_scale(log_scale_of(prediction, parallax))
            self._landmarks = Landmarks.predicted(self._tracks, prediction, log_scale, stamp_s)
        elif self._landmarks:
            self._landmarks = self._landmarks.carried(self._tracks, parallax, stamp_s)
        if self._landmarks:
            self._verdict = Verdict(Pose())
        return parallax

    def _look(
        self, image: GreyImage, previous: Pose, last_seen: Pose | None, elapsed_s: float
    ) -> None:
        last, self._image = self._image, image
        if self._checking and (flaw := self._flaw(image, last)):
            return self._go_blind(flaw, self.camera.travel_to(previous), elapsed_s)
        turn_rad = wrap(self.camera.yaw - self._at_tracks.yaw)
        flow = self._tracks.find(image, turn_rad)
        first_good_image = self.flawed and self._tracks.image is None
        self.wants_update |= first_good_image or self.blind_m > _BRIEFLY_M
        self.flawed, self.blind_m = False, 0.0
        if not self._checking or self._tracks.image is None:
            return self._accept(flow)
        if self._landmarks:
            self._check_wheels(self._landmarks, flow, previous, last_seen, elapsed_s)
        self._view_changed = self._is_another_scene(self._tracks.image, flow, turn_rad)
        if self._view_changed:
            self.trouble = Trouble.VIEW_CHANGED
        self._hold_or_accept(flow, elapsed_s)

    def _flaw(self, image: GreyImage, last: GreyImage | None) -> Trouble | None:
        # A simulated camera has no noise, so at rest it may repeat itself.
        if last and not self._is_at_rest() and np.array_equal(last.pixels, image.pixels):
            return flaw_of(image.pixels) or Trouble.REPEATED
        return flaw_of(image.pixels)

    def _go_blind(self, flaw: Trouble, travel_m: float, elapsed_s: float) -> None:
        self.flawed, self.blind_m = True, self.blind_m + travel_m
        # Some drivers send every picture twice.
        if flaw is not Trouble.REPEATED or not self.is_briefly_blind:
            self.trouble = flaw
        if self._view_changed and self._held:
            self.trouble = Trouble.VIEW_CHANGED
        self._doubt.sigma_m += _BLIND_DRIFT * travel_m
        self._doubt.sigma_rad += _BLIND_DRIFT_RAD_PER_M * travel_m
        self._go_unseen(elapsed_s)

    def _check_wheels(
        self,
        landmarks: Landmarks,
        flow: Flow,
        previous: Pose,
        last_seen: Pose | None,
        elapsed_s: float,
    ) -> None:
        matches, back = landmarks.matches(self._tracks, flow), landmarks.camera.inverse()
        wheels, guess = back @ self.camera, back @ self._at_tracks @ Pose(yaw=flow.turn_rad)
        before = back @ previous, last_seen or back @ previous
        verdict = self._wheels.judge(matches, wheels, guess, before, elapsed_s)
        self._seen_off_the_wheels_m = (verdict.seen or wheels).travel_to(wheels)
        self._verdict, self.trouble = verdict, verdict.trouble
        if verdict.seen is None:
            self._go_unseen(elapsed_s)
        elif verdict.step is not None:
            self._move_to(landmarks.camera @ verdict.step)
            self._tracks.forget_keyframes_after(landmarks.camera)
            self._doubt.sigma_m = max(self._doubt.sigma_m, verdict.sigma_m)
            # The images must not run out of corners while they are all that there is.
            self.wants_update |= len(matches.before) < _CORNERS_IN_RESERVE or landmarks.is_carried

    def _is_another_scene(self, old: GreyImage, flow: Flow, turn_rad: float) -> bool:
        are_lost = flow.kept.sum() <= _LOST_SHARE * len(flow.kept)
        if self._verdict.seen is None:
            is_explained = self._wheels.is_suspect
        else:
            # Any two views of a corridor share a few corners, and those fit some odd step.
            is_explained = not are_lost or self._seen_off_the_wheels_m < _AGREEING_M
        if is_explained:
            return False
        if self._is_at_rest():
            return old.likeness_to(flow.image, turn_rad) < _LOST_LIKENESS_AT_REST
        return (
            self._well_tracked
            and self.camera.travel_to(self._at_tracks) < _COMPARABLE_M
            and self._tracks.staying_in_view(turn_rad) >= _WELL_TRACKED_CORNERS
            and are_lost
            and old.likeness_to(flow.image, turn_rad) < _LOST_LIKENESS
        )

    def _hold_or_accept(self, flow: Flow, elapsed_s: float) -> None:
        """At rest the old image is kept: tracks do not drift, and they outlast a passer-by."""
        changed = self._view_changed
        if self._is_at_rest() and not self._wheels.is_suspect:
            worn = changed or flow.kept.sum() < _WORN_SHARE * len(flow.kept)
            self._waited_s = self._waited_s + elapsed_s if worn else 0.0
            if self._waited_s < _PATIENCE_S:
                self._held, self.flawed = flow, changed
                return
            self.wants_update = True
        self._doubt.cut |= bool(changed)
        self.wants_update |= changed
        self._accept(flow)

    def _accept(self, flow: Flow) -> None:
        self._well_tracked = not len(flow.kept) or flow.kept.sum() >= _WELL_TRACKED_CORNERS
        self._tracks.accept(flow, self.camera)
        self._at_tracks, self._held, self._waited_s = self.camera, None, 0.0

    def _is_at_rest(self) -> bool:
        return self.camera.travel_to(self._at_tracks) < AT_REST_M

    def _go_unseen(self, elapsed_s: float) -> None:
        if self._wheels.is_suspect:
            self._doubt.sigma_m += _UNSEEN_M_PER_S * elapsed_s
            self._doubt.sigma_rad += _UNSEEN_RAD_PER_S * elapsed_s
            self.wants_update |= not self.flawed

    def _move_to(self, camera: Pose) -> None:
        assert self._frame is not None
        self.camera, self._odom_in_reckoned = camera, camera @ self._frame.camera_in_odom.inverse()
