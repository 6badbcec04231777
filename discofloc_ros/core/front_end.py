"""The front end: images in, measurements out. It knows no map."""

from __future__ import annotations

import logging

import numpy as np

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.frame import Frame
from discofloc_ros.core.geometry.pose import MAX_STEP_M
from discofloc_ros.core.measurement import Depths, Measurement
from discofloc_ros.core.perception.parallax import Parallax, triangulate
from discofloc_ros.core.perception.prediction import Prediction, Predictor
from discofloc_ros.core.perception.tracks import Tracks
from discofloc_ros.core.settings import Settings
from discofloc_ros.core.timing import stage

_log = logging.getLogger(__name__)


class FrontEnd:
    """Follows corners through every image, and decides which images are worth the networks."""

    def __init__(self, predictor: Predictor | None, settings: Settings) -> None:
        """Without a predictor and without parallax, the images are ignored."""
        self._predictor, self._settings, self._tracks = predictor, settings, Tracks()
        self.reset()

    def reset(self) -> None:
        self._followed: Frame | None = None
        self._updated: Frame | None = None
        self._continues, self._update_requested = True, False
        self._tracks.clear()

    def request_update(self) -> None:
        self._update_requested = True

    @stage("tracks")
    def follow(self, frame: Frame) -> None:
        """The cheap step alone, for an image that needs no pose."""
        frame.camera.check_fits(frame.image)
        if not np.isfinite(frame.base_in_odom).all():
            raise InputError("the odometry is not finite")
        if self._followed and _odometry_leapt(self._followed, frame):
            _log.warning("odometry leapt between two images: searching the whole map again")
            self.reset()
            self._continues = False
        if self._settings.use_parallax:
            self._tracks.follow(frame)
        self._followed = frame

    def measure(self, frame: Frame) -> Measurement:
        self.follow(frame)
        depths = self._depths(frame) if self._is_due(frame) else None
        continues, self._continues = self._continues, True
        return Measurement(frame.base_in_odom, frame.mount.camera_in_base, continues, depths)

    def measure_alone(self, frame: Frame) -> Measurement:
        """As if there were no other image."""
        self.reset()
        depths = Depths(self._predict(frame), Parallax(), None)
        return Measurement(frame.base_in_odom, frame.mount.camera_in_base, False, depths)

    def _is_due(self, frame: Frame) -> bool:
        """AMCL's rule, except that a panning camera turns too."""
        if self._updated is None or self._update_requested:
            return True
        before, now = self._updated.base_in_odom, frame.base_in_odom
        pan = frame.camera_in_odom.angle_to(self._updated.camera_in_odom)
        return (
            max(abs(now.x - before.x), abs(now.y - before.y)) > self._settings.update_min_d
            or max(now.angle_to(before), pan) > self._settings.update_min_a
        )

    def _depths(self, frame: Frame) -> Depths:
        prediction = self._predict(frame)
        with stage("parallax"):
            self._tracks.keep_as_keyframe()
            since = self._updated.camera_in_odom if self._updated else None
            parallax = triangulate(self._tracks, since)
        self._updated, self._update_requested = frame, False
        return Depths(prediction, parallax, self._tracks.view if self._tracks.keyframes else None)

    @stage("networks")
    def _predict(self, frame: Frame) -> Prediction | None:
        return self._predictor.predict(frame) if self._predictor else None


def _odometry_leapt(before: Frame, now: Frame) -> bool:
    """True for a step that no indoor robot makes, as when its driver restarts."""
    elapsed_s = max(now.stamp_s - before.stamp_s, 0)
    return (
        now.base_in_odom.distance_to(before.base_in_odom) > min(1 + 4 * elapsed_s, MAX_STEP_M)
        or now.base_in_odom.angle_to(before.base_in_odom) > 1.2 + 6 * elapsed_s
    )
