"""What the front end tells the estimator of one image: plain numbers that know no map."""

from __future__ import annotations

from dataclasses import dataclass

from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.core.perception.parallax import Parallax
from discofloc_ros.core.perception.prediction import Prediction
from discofloc_ros.core.perception.upright import View


@dataclass(frozen=True)
class Depths:
    """What an image shows of distances. `view` is the upright view in which corners were tracked.

    A source that is switched off is None.
    """

    prediction: Prediction | None
    parallax: Parallax
    view: View | None


@dataclass(frozen=True)
class Measurement:
    """`depths` is there only if the image is due for an update.

    `continues` is false if nothing ties this image to the last one, as when odometry has leapt.
    """

    base_in_odom: Pose
    camera_in_base: Pose
    continues: bool
    depths: Depths | None

    @property
    def camera_in_odom(self) -> Pose:
        return self.base_in_odom @ self.camera_in_base
