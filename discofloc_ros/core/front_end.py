"""The front end: images in, measurements out. It knows no map."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.frame import Frame
from discofloc_ros.core.geometry.camera import Mount
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.core.measurement import Depths, Measurement
from discofloc_ros.core.odometry.corners import Corners, describe
from discofloc_ros.core.odometry.odometer import Odometer
from discofloc_ros.core.odometry.parallax import Parallax
from discofloc_ros.core.odometry.tracks import GreyImage
from discofloc_ros.core.odometry.visual_odometer import VisualOdometer
from discofloc_ros.core.perception.prediction import Prediction, Predictor
from discofloc_ros.core.settings import Settings
from discofloc_ros.core.timing import stage

# The most updates in a row at which the networks are optional, without a memory and with one.
_OPTIONAL, _OPTIONAL_IF_REMEMBERING = 1, 5
_LONGEST_OPTIONAL_STEP_M = 0.6
# A fast camera's image adds nothing while it is this near to the last one that was looked at.
_NEW_VIEW_M, _NEW_VIEW_S = 0.06, 0.19


class FrontEnd:
    """Follows the camera through every image, and decides which images are worth the networks."""

    def __init__(
        self, predictor: Predictor | None, settings: Settings, remembering: bool = False
    ) -> None:
        """Only when `remembering` are corners described."""
        if settings.visual_odometry and predictor is None:
            raise InputError("visual odometry needs the network, which gives it its scale")
        self._predictor, self._settings = predictor, settings
        self._remembering = remembering
        self._tracking = settings.use_parallax or settings.check_odometry
        self.reset()

    def reset(self) -> None:
        settings = self._settings
        self._odometer: Odometer | VisualOdometer = (
            VisualOdometer(omni="Omni" in settings.robot_model_type)
            if settings.visual_odometry
            else Odometer(settings.check_odometry)
        )
        self._updated: Measurement | None = None
        self._looked: Measurement | None = None
        self._update_requested, self._optional_in_a_row = False, 0

    @property
    def frame(self) -> Frame:
        """The newest that was looked at, with what visual odometry made of its pose and tilt."""
        return self._odometer.frame

    def request_update(self) -> None:
        self._update_requested = True

    def passes_over(self, stamp_s: float, base_in_odom: Pose, mount: Mount) -> bool:
        """Whether such a frame's image would not be looked at, and so need not be decoded."""
        odometer, looked = self._odometer, self._looked
        if looked is None or not isinstance(odometer, Odometer) or not odometer.is_calm:
            return False
        now = self._carried(looked, base_in_odom, mount)
        return (
            0 < stamp_s - self.frame.stamp_s < _NEW_VIEW_S
            and now.camera_reckoned.travel_to(looked.camera_reckoned) < _NEW_VIEW_M
            and not self._is_due(now)
        )

    @stage("tracks")
    def follow(self, frame: Frame) -> Measurement:
        """The cheap step alone, for an image that needs no update."""
        _check(frame)
        if self._looked and self.passes_over(frame.stamp_s, frame.base_in_odom, frame.mount):
            return self._carried(self._looked, frame.base_in_odom, frame.mount)
        self._odometer.follow(frame, self._tracking)
        odometer, frame = self._odometer, self.frame
        poses = frame.base_in_odom, frame.mount.camera_in_base, odometer.camera
        self._looked = Measurement(*poses, None, odometer.doubt, odometer.blind_m, odometer.trouble)
        return self._looked

    def measure(self, frame: Frame, resting: bool = False) -> Measurement:
        """While `resting`, the networks do not run where they are optional."""
        measurement = self.follow(frame)
        if self._is_due(measurement):
            measurement = replace(measurement, depths=self._depths(self.frame, resting))
            self._updated, self._update_requested = measurement, False
        return measurement

    def measure_alone(self, frame: Frame) -> Measurement:
        """As if there were no other image."""
        _check(frame)
        self.reset()
        depths = Depths(self._predict(frame), Parallax(), None)
        return Measurement(frame.base_in_odom, frame.mount.camera_in_base, Pose(), depths)

    def look_again(self) -> Depths:
        """What the newest frame shows, for a robot at rest. It is no update."""
        prediction = None if self._odometer.flawed else self._predict(self.frame)
        return Depths(
            prediction, Parallax(), None, self._corners(self.frame, prediction, Parallax())
        )

    def _is_due(self, measurement: Measurement) -> bool:
        """AMCL's rule, except that a panning camera turns too, and so does a pushed robot."""
        if self._updated is None or self._update_requested or self._odometer.wants_update:
            return True
        if self._odometer.is_briefly_blind:
            return False
        before, now = self._updated.base_reckoned, measurement.base_reckoned
        pan = measurement.camera_reckoned.angle_to(self._updated.camera_reckoned)
        return (
            max(abs(now.x - before.x), abs(now.y - before.y)) > self._settings.update_min_d
            or max(now.angle_to(before), pan) > self._settings.update_min_a
        )

    def _carried(self, looked: Measurement, base_in_odom: Pose, mount: Mount) -> Measurement:
        step = self.frame.camera_in_odom.inverse() @ base_in_odom @ mount.camera_in_base
        return Measurement(base_in_odom, mount.camera_in_base, looked.camera_reckoned @ step, None)

    def _depths(self, frame: Frame, resting: bool) -> Depths:
        optional = self._are_networks_optional()
        self._optional_in_a_row = self._optional_in_a_row + 1 if optional else 0
        is_wanted = not (self._odometer.flawed or (optional and resting))
        prediction = self._predict(frame) if is_wanted else None
        with stage("parallax"):
            since = self._updated.camera_reckoned if self._updated else None
            parallax = self._odometer.update(None if optional else prediction, since)
        corners = self._corners(frame, prediction, parallax)
        if not self._settings.use_parallax:
            return Depths(prediction, Parallax(), None, corners, optional)
        return Depths(prediction, parallax, self._odometer.view, corners, optional)

    def _are_networks_optional(self) -> bool:
        """Visual odometry takes its scale from them, and always needs them."""
        odometer = self._odometer
        most = _OPTIONAL_IF_REMEMBERING if self._remembering else _OPTIONAL
        return (
            self._settings.rest_when_sure
            and self._updated is not None
            and not self._update_requested
            and self._optional_in_a_row < most
            and isinstance(odometer, Odometer)
            and odometer.can_spare_the_network
            and odometer.camera.travel_to(self._updated.camera_reckoned) < _LONGEST_OPTIONAL_STEP_M
        )

    def _corners(
        self, frame: Frame, prediction: Prediction | None, parallax: Parallax
    ) -> Corners | None:
        if not (self._remembering and prediction and len(prediction.place)):
            return None
        with stage("corners"):
            return describe(GreyImage(frame), prediction, parallax)

    @stage("networks")
    def _predict(self, frame: Frame) -> Prediction | None:
        prediction = self._predictor.predict(frame) if self._predictor else None
        if prediction and not np.isfinite(prediction.depth_probability).all():
            raise FloatingPointError("the network's output is not finite")
        return prediction


def _check(frame: Frame) -> None:
    image = frame.image
    if image.dtype != np.uint8 or image.shape[2:] != (3,):
        raise InputError(
            f"the image is {image.dtype} of shape {image.shape}, not RGB bytes (height, width, 3)"
        )
    frame.camera.check_fits(image)
    if not np.isfinite(frame.base_in_odom).all():
        raise InputError("the odometry is not finite")
    if not np.isfinite(frame.stamp_s):
        raise InputError("the stamp is not finite")
