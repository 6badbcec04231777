"""What the front end tells the estimator of one image: plain numbers that know no map."""

from __future__ import annotations

from dataclasses import dataclass, field

from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.core.odometry.corners import Corners
from discofloc_ros.core.odometry.odometer import Doubt
from discofloc_ros.core.odometry.parallax import Parallax
from discofloc_ros.core.perception.prediction import Prediction
from discofloc_ros.core.perception.upright import View
from discofloc_ros.core.trouble import Trouble


@dataclass(frozen=True)
class Depths:
    """What an image shows of distances. `view` is the upright view in which corners were tracked.

    A source that is switched off is None. `corners` are described only for a memory. If the
    networks are `optional`, nothing in the front end depends on whether they ran.
    """

    prediction: Prediction | None
    parallax: Parallax
    view: View | None
    corners: Corners | None = None
    optional: bool = False


@dataclass(frozen=True)
class Measurement:
    """`base_in_odom` is what the wheels read. `camera_reckoned` is dead reckoning that was held
    against the images; only its differences mean anything.

    `doubt` is of the motion since the last update, and `blind_m` is the travel since the last image
    that showed anything. `depths` is there only if the image is due for an update.
    """

    base_in_odom: Pose
    camera_in_base: Pose
    camera_reckoned: Pose
    depths: Depths | None
    doubt: Doubt = field(default_factory=Doubt)
    blind_m: float = 0.0
    trouble: Trouble | None = None

    @property
    def base_reckoned(self) -> Pose:
        return self.camera_reckoned @ self.camera_in_base.inverse()
