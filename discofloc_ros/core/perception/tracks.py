"""Follows corners from image to image, and remembers where they were at recent keyframes."""

from __future__ import annotations

from functools import lru_cache

import cv2
import numpy as np

from discofloc_ros.core.frame import Frame
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.core.perception.upright import UprightWarp, View, upright_warp

MAX_TRACKS = 300
KEYFRAMES = 10
_KEYFRAME_DISTANCE_M, _KEYFRAME_TURN = 0.06, 0.07
_SIZE = 320, 240
_ROUND_TRIP_PX = 0.7
_WINDOW = (15, 15)


def turn_in_optical(yaw: float) -> np.ndarray:
    """(3, 3): a turn to the left, in a level camera's optical axes."""
    return cv2.Rodrigues(np.array([0.0, -yaw, 0.0]))[0]


class Tracks:
    """The corners of the newest image, in an upright `view` of their own.

    `history` (tracks, keyframes, 2) holds their directions as tangents to the right and down,
    oldest first and NaN before a track began. `keyframes` holds the camera's odometry pose at each.
    """

    view: View
    _camera_in_odom: Pose

    def __init__(self) -> None:
        self._equalizer = cv2.createCLAHE(2.0, (4, 4))
        self.clear()

    def clear(self) -> None:
        self.history = np.empty((0, 0, 2))
        self.keyframes: list[Pose] = []
        self._pixels = np.empty((0, 2), np.float32)
        self._grey: np.ndarray | None = None

    def follow(self, frame: Frame) -> None:
        warp = upright_warp(frame.camera, frame.mount, _SIZE)
        grey = self._equalizer.apply(warp(cv2.cvtColor(frame.image, cv2.COLOR_RGB2GRAY)))
        self._inside, pose = _away_from_the_edge(warp), frame.camera_in_odom
        if self._grey is not None and len(self._pixels):
            # Taking the turn out first leaves only the small flow that driving causes.
            turn = turn_in_optical(self._camera_in_odom.yaw - pose.yaw)
            self._flow(self._grey, grey, warp.view.matrix @ turn @ np.linalg.inv(self.view.matrix))
        self._grey, self._camera_in_odom, self.view = grey, pose, warp.view
        if (
            not self.keyframes
            or pose.distance_to(self.keyframes[-1]) > _KEYFRAME_DISTANCE_M
            or pose.angle_to(self.keyframes[-1]) > _KEYFRAME_TURN
        ):
            self.keep_as_keyframe()

    def keep_as_keyframe(self) -> None:
        if self._grey is None or self.keyframes[-1:] == [self._camera_in_odom]:
            return
        self._add_corners(self._grey)
        tangents = (self._pixels - self.view.matrix[:2, 2]) / self.view.focal_px
        self.history = np.concatenate([self.history, tangents[:, None]], 1)[:, -KEYFRAMES:]
        self.keyframes = [*self.keyframes, self._camera_in_odom][-KEYFRAMES:]

    def _flow(self, before: np.ndarray, after: np.ndarray, homography: np.ndarray) -> None:
        before = cv2.warpPerspective(before, homography, _SIZE, borderMode=cv2.BORDER_REPLICATE)
        start = cv2.perspectiveTransform(self._pixels[:, None], homography).clip(-1e4, 1e4)
        end, found = _lucas_kanade(before, after, start)
        back, found_back = _lucas_kanade(after, before, end)
        column, row = np.clip(end[:, 0], 0, np.array(_SIZE) - 1).astype(int).T
        kept = found & found_back & (self._inside[row, column] > 0)
        kept &= np.linalg.norm(back - start, axis=2)[:, 0] < _ROUND_TRIP_PX
        self._pixels, self.history = end[kept, 0], self.history[kept]

    def _add_corners(self, grey: np.ndarray) -> None:
        wanted, spacing_px = MAX_TRACKS - len(self._pixels), 8
        vacant = self._inside.copy()
        for column, row in self._pixels.astype(int).tolist():
            cv2.circle(vacant, (column, row), spacing_px, 0, -1)
        corners = cv2.goodFeaturesToTrack(grey, wanted, 0.005, spacing_px, mask=vacant, blockSize=5)
        if wanted > 0 and corners is not None:
            self._pixels = np.concatenate([self._pixels, corners[:, 0]])
            unseen = np.full((len(corners), len(self.keyframes), 2), np.nan)
            self.history = np.concatenate([self.history, unseen])


@lru_cache(maxsize=1)
def _away_from_the_edge(warp: UprightWarp) -> np.ndarray:
    """The picture's edge stands still while the scene moves."""
    return cv2.erode(warp.valid.view(np.uint8), np.ones((13, 13)), borderValue=0)


def _lucas_kanade(
    before: np.ndarray, after: np.ndarray, start: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    stop = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 15, 0.02
    end, found, _ = cv2.calcOpticalFlowPyrLK(
        before, after, start, start.copy(), winSize=_WINDOW, maxLevel=3, criteria=stop
    )
    return end, found[:, 0] > 0
