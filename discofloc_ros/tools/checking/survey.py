"""One cheap pass over a drive, with no network and no map: corners, edges and the wheels."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.interpolate import CubicSpline

from discofloc_ros.core.frame import Frame
from discofloc_ros.core.geometry.camera import Camera, Mount
from discofloc_ros.core.geometry.pose import Pose, wrap
from discofloc_ros.core.odometry.image_quality import flaw_of
from discofloc_ros.core.odometry.keyframe import Keyframe
from discofloc_ros.core.odometry.tracks import GreyImage, Tracks
from discofloc_ros.core.odometry.vanishing import Edges
from discofloc_ros.io.recordings.recording import Shot
from discofloc_ros.tools.checking.images import Looks

_KEYFRAME_M, _KEYFRAME_RAD = 0.08, 0.07
# Some 90 m of driving. More would add time, and nothing else.
_MOST_KEYFRAMES, _EDGES_EVERY = 700, 5
_AT_REST_M = 0.005


@dataclass
class Survey:
    """`wheels` has the stamp and the base's x, y and yaw at every image. The `keyframes` have
    corners only, and were taken at `stamps_s`. All stamps count from `start_s`.
    """

    camera: Camera
    mount: Mount
    start_s: float
    has_wheels: bool
    hand_held: bool
    mount_moves: bool = False
    wheels: list[tuple[float, float, float, float]] = field(default_factory=list)
    keyframes: list[Keyframe] = field(default_factory=list)
    stamps_s: list[float] = field(default_factory=list)
    edges: list[Edges] = field(default_factory=list)
    looks: Looks = field(default_factory=Looks)

    @cached_property
    def _path(self) -> CubicSpline:
        rows = np.array(self.wheels)
        rows = rows[np.unique(rows[:, 0], return_index=True)[1]]
        rows[:, 3] = np.unwrap(rows[:, 3])
        return CubicSpline(rows[:, 0], rows[:, 1:])

    def base_in_odom(self, stamps_s: np.ndarray) -> np.ndarray:
        """(..., 3) at any stamps (...), with a yaw that is not wrapped."""
        return self._path(np.clip(stamps_s, *self._path.x[[0, -1]]))

    @property
    def has_stamps(self) -> bool:
        return len({row[0] for row in self.wheels}) > len(self.wheels) / 2 + 1


def surveyed(shots: Iterable[Shot], has_wheels: bool) -> Survey:
    """Without wheels, every image is taken for a new view, and no corner is followed."""
    survey, tracks = None, Tracks()
    at_tracks = at_keyframe = Pose()
    for frame in (shot.frame for shot in shots):
        survey = survey or Survey(
            frame.camera, frame.mount, frame.stamp_s, has_wheels, frame.hand_held
        )
        frame = replace(frame, stamp_s=frame.stamp_s - survey.start_s)
        survey.mount_moves |= _differ(frame.mount, survey.mount)
        survey.wheels.append((frame.stamp_s, *frame.base_in_odom))
        camera = frame.camera_in_odom
        if has_wheels and tracks.image and camera.travel_to(at_tracks) < _AT_REST_M:
            continue
        image = GreyImage(frame)
        survey.looks.note(image)
        if flaw_of(image.pixels):
            continue
        if not has_wheels:
            if len(survey.wheels) % _EDGES_EVERY == 1 and not frame.hand_held:
                survey.edges.append(Edges(image, frame.mount))
            if len(survey.wheels) >= _MOST_KEYFRAMES:
                break
            continue
        tracks.accept(
            tracks.find_strictly(image, wrap(camera.yaw - at_tracks.yaw)), at_tracks := camera
        )
        if not survey.keyframes or _is_new_view(at_keyframe, camera):
            tracks.keep_as_keyframe(at_keyframe := camera)
            _keep(survey, frame, tracks, image)
        if len(survey.keyframes) == _MOST_KEYFRAMES:
            break
    assert survey is not None
    return survey


def _differ(mount: Mount, other: Mount) -> bool:
    return not np.allclose(mount.optical_in_base, other.optical_in_base, atol=0.01)


def _is_new_view(before: Pose, now: Pose) -> bool:
    return now.distance_to(before) > _KEYFRAME_M or now.angle_to(before) > _KEYFRAME_RAD


def _keep(survey: Survey, frame: Frame, tracks: Tracks, image: GreyImage) -> None:
    if len(survey.keyframes) % _EDGES_EVERY == 0:
        survey.edges.append(Edges(image, frame.mount))
    tangents, focal_px = tracks.history[:, -1], image.view.focal_px
    survey.keyframes.append(Keyframe.of_corners(tracks.ids, tangents, focal_px, frame.mount))
    survey.stamps_s.append(frame.stamp_s)
