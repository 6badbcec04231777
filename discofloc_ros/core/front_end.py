"""The front end: images in, measurements out. It knows no map."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.frame import Frame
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
        self._update_requested = False

    @property
    def frame(self) -> Frame:
        """The newest that was followed, with what visual odometry has made of its pose and tilt."""
        return self._odometer.frame

    def request_update(self) -> None:
        self._update_requested = True

    @stage("tracks")
    def follow(self, frame: Frame) -> None:
        """The cheap step alone, for an image that needs no pose."""
        _check(frame)
        self._odometer.follow(frame, self._tracking)

    def measure(self, frame: Frame) -> Measurement:
        self.follow(frame)
        odometer, frame = self._odometer, self.frame
        poses = frame.base_in_odom, frame.mount.camera_in_base, odometer.camera
        doubts = odometer.doubt, odometer.blind_m, odometer.trouble
        measurement = Measurement(*poses, None, *doubts)
        if self._is_due(measurement):
            measurement = replace(measurement, depths=self._depths(frame))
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

    def _depths(self, frame: Frame) -> Depths:
        prediction = None if self._odometer.flawed else self._predict(frame)
        with stage("parallax"):
            since = self._updated.camera_reckoned if self._updated else None
            parallax = self._odometer.update(prediction, since)
        corners = self._corners(frame, prediction, parallax)
        if not self._settings.use_parallax:
            return Depths(prediction, Parallax(), None, corners)
        return Depths(prediction, parallax, self._odometer.view, corners)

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
