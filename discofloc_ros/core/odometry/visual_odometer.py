"""Dead reckoning from the images alone, with the same face as the `Odometer` of the wheels."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from discofloc_ros.core.frame import Frame
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.core.odometry.bundle import Bundle
from discofloc_ros.core.odometry.gait import DIFFERENTIAL, HAND_HELD, LONGEST_S, OMNI, foreseeable_s
from discofloc_ros.core.odometry.hand_held import CORNERS_SHARE, HandHeld
from discofloc_ros.core.odometry.image_quality import detail, flaw_of
from discofloc_ros.core.odometry.keyframe import PLANAR, TILT, YAW, Keyframe, Z
from discofloc_ros.core.odometry.odometer import Doubt
from discofloc_ros.core.odometry.parallax import Parallax
from discofloc_ros.core.odometry.tracks import Flow, GreyImage, Tracks
from discofloc_ros.core.odometry.window import Window
from discofloc_ros.core.perception.prediction import Prediction
from discofloc_ros.core.perception.upright import View
from discofloc_ros.core.trouble import Trouble

_KEYFRAME_M, _KEYFRAME_RAD, _WORN_SHARE = 0.08, 0.07, 0.5
_FEWEST_CORNERS, _LEAST_SHARE, _GOOD_SHARE = 6, 0.4, 0.7
_CORNERS_IN_RESERVE, _MOST_TILT_RAD = 30, 0.8
_SOONEST_UPDATE_S = 0.24
# A view that had so many corners, and loses them and its likeness at once, is another scene.
# A bare wall that comes into view takes them too.
_WELL_TRACKED_CORNERS, _LOST_LIKENESS, _BARE_SHARE = 50, 0.55, 0.5
# The share of its speed that the camera is taken to keep over a blind second.
_SPEED_KEPT, _SPEED_KEPT_IF_FLAWED = 0.8, 0.3
_UNSEEN_M_PER_S, _AT_REST_M_PER_S, _BRIEFLY_M = 0.4, 0.08, 0.3
# Near a bare wall, the few corners of a swaying camera err alike, which the bundle does not know.
_HAND_HELD_DOUBT = 1.6


class VisualOdometer:
    """`frame` is the newest one, with the reckoned pose in place of odometry's, which is read only
    at the first frame. For a hand-held camera it has the estimated tilt and focal length too.
    """

    frame: Frame
    camera: Pose

    def __init__(self, omni: bool) -> None:
        self._gait = OMNI if omni else DIFFERENTIAL
        self._tracks, self._window = Tracks(), Window()
        self._image: GreyImage | None = None
        self._hand: HandHeld | None = None
        self._stamp_s, self._since_update_s, self._tracked = 0.0, 0.0, 0
        # The base's step since the newest keyframe, how long that took, and its speeds.
        self._step, self._elapsed_s, self._speeds = np.zeros(3), 0.0, np.zeros(3)
        self._variances, self._pending, self._cut = np.zeros(2), np.zeros(2), False
        self._unkept: tuple[Keyframe, Flow] | None = None
        self.blind_m, self.flawed, self.wants_update = 0.0, False, False
        self.trouble: Trouble | None = None

    @property
    def view(self) -> View | None:
        return self._image.view if self._image else None

    @property
    def doubt(self) -> Doubt:
        sigmas = np.sqrt((self._variances + self._pending).clip(0))
        sigma_m, sigma_rad = (sigmas * (_HAND_HELD_DOUBT if self._hand else 1)).tolist()
        return Doubt(sigma_m, sigma_rad, self._cut)

    @property
    def is_briefly_blind(self) -> bool:
        return self.flawed and self.blind_m <= _BRIEFLY_M

    def follow(self, frame: Frame, tracking: bool = True) -> None:
        last, image = self._image, GreyImage(frame)
        since_s, self._stamp_s = foreseeable_s(frame.stamp_s - self._stamp_s), frame.stamp_s
        self._image, flaw = image, self._flaw(image, last)
        self.wants_update |= self.flawed and flaw is None and self.blind_m > _BRIEFLY_M
        self.flawed, self.trouble = flaw is not None, None
        if last is None:
            return self._begin(frame, image)
        self._elapsed_s += since_s
        self._since_update_s += since_s
        expected = self._step + self._speeds * since_s
        flow = self._tracks.find_strictly(image, expected[2] * self._window.focal_scale)
        flow.kept[:] &= not self.flawed
        keyframe, bundle, seen = self._locate(frame, flow, expected)
        step, variances = keyframe.step_from(self._window.newest), bundle.covariance.diagonal()
        self._pending = np.array([variances[:2].max(), variances[YAW]])
        if seen:
            self._speeds, self.blind_m = (step - self._step) / since_s, 0.0
            self._elapsed_s = min(self._elapsed_s, LONGEST_S)
        else:
            self._go_blind(flaw, flow, expected[2], since_s)
        self._step, self._unkept = step, (keyframe, flow)
        far = math.hypot(*step[:2]) > _KEYFRAME_M or abs(step[2]) > _KEYFRAME_RAD
        if not self.flawed and (far or flow.kept.sum() <= _WORN_SHARE * self._tracked or not seen):
            self._keep()
            # Only the network can give a depth to the new corners.
            is_running_out = self._tracked < _CORNERS_IN_RESERVE and self._is_moving()
            self.wants_update |= is_running_out and self._since_update_s > _SOONEST_UPDATE_S
        self._show(frame, keyframe)

    def update(self, prediction: Prediction | None, since: Pose | None) -> Parallax:
        """Makes the newest image a keyframe, and gives it the network's depths."""
        if not self.flawed:
            self._keep()
        self._variances, self._since_update_s = -self._pending, 0.0
        self._cut = self.wants_update = False
        if self.flawed or prediction is None:
            return Parallax()
        self._window.add_depths(prediction, self.frame.mount)
        step = since and since.inverse() @ self.camera
        return replace(self._window.parallax(self.frame.mount), step=step)

    def _is_moving(self) -> bool:
        return Pose(*self._speeds).travel_to(Pose()) > _AT_REST_M_PER_S

    def _flaw(self, image: GreyImage, last: GreyImage | None) -> Trouble | None:
        # A simulated camera has no noise, so it may repeat itself once it has slowed to a stop.
        if (
            last
            and (self.flawed or self._is_moving())
            and np.array_equal(last.pixels, image.pixels)
        ):
            return flaw_of(image.pixels) or Trouble.REPEATED
        return flaw_of(image.pixels)

    def _go_blind(self, flaw: Trouble | None, flow: Flow, turn_rad: float, since_s: float) -> None:
        self._speeds *= (_SPEED_KEPT_IF_FLAWED if flaw else _SPEED_KEPT) ** since_s
        if not flaw:  # One blind step after another errs the same way.
            self._pending *= 1 + self.blind_m / _BRIEFLY_M / 2
        self.blind_m += _UNSEEN_M_PER_S * since_s
        # Some drivers send every picture twice, and a bare wall is soon passed.
        if self.blind_m > _BRIEFLY_M or flaw in (Trouble.BLANK, Trouble.NOISE):
            self.trouble = flaw or Trouble.UNTRACKED
        if not flaw and self._tracks.image and self._tracked >= _WELL_TRACKED_CORNERS:
            old = self._tracks.image
            is_bare = detail(flow.image.pixels) < _BARE_SHARE * detail(old.pixels)
            if not is_bare and old.likeness_to(flow.image, turn_rad) < _LOST_LIKENESS:
                self.trouble, self._cut, self.wants_update = Trouble.VIEW_CHANGED, True, True
        if self._hand:
            self._hand.lose_track()

    def _begin(self, frame: Frame, image: GreyImage) -> None:
        if frame.hand_held:
            self._gait, self._hand, self._window.share = HAND_HELD, HandHeld(), CORNERS_SHARE
        flow = self._tracks.find(image, 0.0)
        keyframe = self._sighted(frame, flow)
        self._gait.expect(keyframe, np.zeros(3), 1.0)
        keyframe.state[PLANAR] = frame.camera_in_odom
        self._unkept = keyframe, flow
        self._keep()
        self._show(frame, keyframe)

    def _sighted(self, frame: Frame, flow: Flow) -> Keyframe:
        ids, tangents = self._tracks.ids[flow.kept], flow.image.tangents(flow.pixels[flow.kept])
        keyframe = Keyframe.of_corners(ids, tangents, flow.image.view.focal_px, frame.mount)
        if self._hand:
            keyframe.expected[TILT] = keyframe.state[TILT] = self._hand.mean_tilt
        return keyframe

    def _locate(
        self, frame: Frame, flow: Flow, expected: np.ndarray
    ) -> tuple[Keyframe, Bundle, bool]:
        """This image at its pose, and whether its corners told that or it is only expected."""
        keyframe, newest = self._sighted(frame, flow), self._window.newest
        # A replay may be stamped faster than it was driven, so corners get the benefit of doubt.
        self._gait.expect(keyframe, expected, max(self._elapsed_s, LONGEST_S / 2))
        keyframe.state[Z], keyframe.state[TILT] = newest.state[Z], newest.state[TILT]
        bundles, count = [], len(keyframe.ids)
        turn_rad = flow.turn_rad / self._window.focal_scale
        for step in ((*expected[:2], turn_rad), expected, (0, 0, turn_rad)):
            if count >= _FEWEST_CORNERS:
                keyframe.place_after(newest, np.array(step))
                bundles.append(self._window.locate(keyframe))
                if bundles[-1].fits[:, 1].mean() > _GOOD_SHARE:
                    break
        best = max(bundles, key=lambda bundle: bundle.fits[:, 1].sum(), default=None)
        seen = bool(best and best.fits[:, 1].sum() >= max(_FEWEST_CORNERS, _LEAST_SHARE * count))
        if best is None or not seen:
            flow.kept[:] = False
            keyframe = self._sighted(frame, flow)
            self._gait.expect(keyframe, expected, self._elapsed_s)
            keyframe.place_after(newest, expected)
            best = self._window.locate(keyframe)
        keyframe.state = best.states[1].copy()
        keyframe.depth_m = best.depths(1)[0]
        # A corner that disagrees has slid, or is on something that moves.
        flow.kept[flow.kept] = best.fits[:, 1]
        return keyframe, best, seen

    def _keep(self) -> None:
        if self._unkept is None:
            return
        (keyframe, flow), self._unkept = self._unkept, None
        self._tracked = int(flow.kept.sum())
        self._tracks.accept(flow, keyframe.camera)
        self._tracks.keep_as_keyframe(keyframe.camera)
        ids, tangents = self._tracks.ids, self._tracks.history[:, -1]
        whole = Keyframe.of_corners(ids, tangents, flow.image.view.focal_px, keyframe.mount)
        _, ours, theirs = np.intersect1d(ids, keyframe.ids, True, True)
        whole.depth_m[ours] = keyframe.depth_m[theirs]
        keyframe.ids, keyframe.sightings = whole.ids, whole.sightings
        keyframe.sigmas, keyframe.depth_m = whole.sigmas, whole.depth_m
        if self._hand:
            self._hand.level(keyframe, flow.image, self._stamp_s, self._window)
        self._window.add(keyframe)
        self._variances, self._pending = self._variances + self._pending, np.zeros(2)
        self._step, self._elapsed_s = np.zeros(3), 0.0

    def _show(self, frame: Frame, keyframe: Keyframe) -> None:
        self.camera = keyframe.camera
        if self._hand:
            self._variances[0] += self._hand.jolt_m(keyframe.state[:2]) ** 2
            roll, pitch = keyframe.state[TILT].clip(-_MOST_TILT_RAD, _MOST_TILT_RAD).tolist()
            lens = frame.camera.with_focal_scaled(self._window.focal_scale)
            frame = replace(frame, camera=lens, mount=replace(frame.mount, roll=roll, pitch=pitch))
        self.frame = replace(frame, base_in_odom=self.camera @ frame.mount.camera_in_base.inverse())
