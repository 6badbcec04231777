"""Follows corners from image to image, and remembers where they were at recent keyframes."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from discofloc_ros.core.frame import Frame
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.core.odometry.image_quality import likeness
from discofloc_ros.core.perception.upright import UprightWarp, upright_warp

MAX_TRACKS = 300
KEYFRAMES = 10
_KEYFRAME_DISTANCE_M, _KEYFRAME_TURN_RAD = 0.06, 0.07
_SIZE = 320, 240
_ROUND_TRIP_PX, _LEAST_CORRELATION = 0.7, 0.8
# OpenCV takes eight pixels of a row at a time, so a width of 15 would cost twice as much.
_WINDOW = (16, 15)
# With fewer corners than this share, other turns are tried; they must differ by this much.
_GOOD_SHARE, _ANOTHER_TURN_PX = 0.4, 8.0


def turn_in_optical(yaw: float) -> np.ndarray:
    """(3, 3): a turn to the left, in a level camera's optical axes."""
    return cv2.Rodrigues(np.array([0.0, -yaw, 0.0]))[0]


class GreyImage:
    """A frame in the upright `view` in which corners are tracked."""

    def __init__(self, frame: Frame) -> None:
        self.size = _SIZE
        if frame.hand_held:  # It may look anywhere, and be held upright: all of it is of use.
            width, height = frame.camera.width, frame.camera.height
            shrink = math.sqrt(math.prod(_SIZE) / (width * height))
            self.size = round(shrink * width), round(shrink * height)
        warp = upright_warp(frame.camera, frame.mount, self.size)
        self.view, self.inside = warp.view, _away_from_the_edge(warp)
        self.pixels = warp(cv2.cvtColor(frame.image, cv2.COLOR_RGB2GRAY))

    @cached_property
    def equalized(self) -> np.ndarray:
        return cv2.createCLAHE(2.0, (4, 4)).apply(self.pixels)

    def tangents(self, pixels: np.ndarray) -> np.ndarray:
        """Directions (n, 2) to the right and down."""
        return (pixels - self.view.matrix[:2, 2]) / self.view.focal_px

    def homography_to(self, other: GreyImage, turn_rad: float) -> np.ndarray:
        return other.view.matrix @ turn_in_optical(-turn_rad) @ np.linalg.inv(self.view.matrix)

    def likeness_to(self, other: GreyImage, turn_rad: float) -> float:
        homography = self.homography_to(other, turn_rad)
        turned, shared = (
            cv2.warpPerspective(layer, homography, self.size)
            for layer in (self.pixels, self.inside)
        )
        return likeness(turned, other.pixels, shared & other.inside)


@dataclass(frozen=True)
class Flow:
    """Where the tracks are in a new image: `pixels` (tracks, 2), of which some were `kept`.

    `turn_rad` is the guess from which most were found.
    """

    image: GreyImage
    pixels: np.ndarray
    kept: np.ndarray
    turn_rad: float


class Tracks:
    """The corners of the newest accepted `image`.

    `history` (tracks, keyframes, 2) holds their directions as tangents to the right and down,
    oldest first and NaN before a track began. `keyframes` holds the camera's pose at each. `ids`
    (tracks,) never change.
    """

    def __init__(self) -> None:
        self.image: GreyImage | None = None
        self.history = np.empty((0, 0, 2))
        self.keyframes: list[Pose] = []
        self.ids = np.empty(0, int)
        self._pixels = np.empty((0, 2), np.float32)
        self._next_id = 0

    def find(self, image: GreyImage, turn_rad: float) -> Flow:
        """Changes nothing. `turn_rad` is what odometry says, which may be wrong."""
        best = Flow(image, self._pixels, np.zeros(len(self.ids), bool), turn_rad)
        if self.image is None or not len(self.ids):
            return best
        tried: list[float] = []
        for guess in _guesses(self.image, image, turn_rad):
            if all(abs(guess - other) * image.view.focal_px > _ANOTHER_TURN_PX for other in tried):
                tried.append(guess)
                flow = self._flow(self.image, image, guess)
                # A corner keeps its first match: a later guess may follow only a passer-by.
                pixels = np.where(best.kept[:, None], best.pixels, flow.pixels)
                likeliest = flow if flow.kept.sum() > best.kept.sum() else best
                best = Flow(image, pixels, best.kept | flow.kept, likeliest.turn_rad)
            if best.kept.mean() > _GOOD_SHARE:
                break
        return best

    def find_strictly(self, image: GreyImage, turn_rad: float) -> Flow:
        """Keeps only corners that still look the same.

        In noise a corner stays wherever it was sought, and would bear out any guess.
        """
        flow = self.find(image, turn_rad)
        if self.image is not None and len(self.ids):
            before, after = _patches(self.image, self._pixels), _patches(image, flow.pixels)
            flow.kept[(before * after).sum(axis=1) <= _LEAST_CORRELATION] = False
        return flow

    def staying_in_view(self, turn_rad: float) -> int:
        """How many of the corners such a turn leaves well inside the picture."""
        assert self.image is not None
        bearings = np.arctan(self.image.tangents(self._pixels)[:, 0]) + turn_rad
        return int((np.abs(np.tan(bearings)) < 0.8 * self.image.view.extent[0]).sum())

    def accept(self, flow: Flow, camera: Pose) -> None:
        self.image, self._pixels = flow.image, flow.pixels[flow.kept]
        self.history, self.ids = self.history[flow.kept], self.ids[flow.kept]
        if (
            not self.keyframes
            or camera.distance_to(self.keyframes[-1]) > _KEYFRAME_DISTANCE_M
            or camera.angle_to(self.keyframes[-1]) > _KEYFRAME_TURN_RAD
        ):
            self.keep_as_keyframe(camera)

    def keep_as_keyframe(self, camera: Pose) -> None:
        """One at the same pose is replaced."""
        assert self.image is not None
        if self.keyframes[-1:] == [camera]:
            self.history, self.keyframes = self.history[:, :-1], self.keyframes[:-1]
        self._add_corners(self.image)
        tangents = self.image.tangents(self._pixels)
        self.history = np.concatenate([self.history, tangents[:, None]], 1)[:, -KEYFRAMES:]
        self.keyframes = [*self.keyframes, camera][-KEYFRAMES:]

    def forget_keyframes_after(self, camera: Pose) -> None:
        """For when their poses prove wrong."""
        count = self.keyframes.index(camera) + 1 if camera in self.keyframes else 0
        self.history, self.keyframes = self.history[:, :count], self.keyframes[:count]

    def _flow(self, before: GreyImage, after: GreyImage, turn_rad: float) -> Flow:
        # Taking the turn out first leaves only the small flow that driving causes.
        homography, edge = before.homography_to(after, turn_rad), cv2.BORDER_REPLICATE
        turned = cv2.warpPerspective(before.equalized, homography, after.size, borderMode=edge)
        start = cv2.perspectiveTransform(self._pixels[:, None], homography).clip(-1e4, 1e4)
        end, found = _lucas_kanade(turned, after.equalized, start)
        column, row = np.clip(end[:, 0], 0, np.array(after.size) - 1).astype(int).T
        kept = found & (after.inside[row, column] > 0)
        if kept.any():
            back, found = _lucas_kanade(after.equalized, turned, end[kept])
            kept[kept] = found & (np.linalg.norm(back - start[kept], axis=2)[:, 0] < _ROUND_TRIP_PX)
        return Flow(after, end[:, 0], kept, turn_rad)

    def _add_corners(self, image: GreyImage) -> None:
        wanted, spacing_px = MAX_TRACKS - len(self._pixels), 8
        vacant = image.inside.copy()
        for column, row in self._pixels.astype(int).tolist():
            cv2.circle(vacant, (column, row), spacing_px, 0, -1)
        corners = cv2.goodFeaturesToTrack(
            image.equalized, wanted, 0.005, spacing_px, mask=vacant, blockSize=5
        )
        if wanted > 0 and corners is not None:
            self._pixels = np.concatenate([self._pixels, corners[:, 0]])
            unseen = np.full((len(corners), len(self.keyframes), 2), np.nan)
            self.history = np.concatenate([self.history, unseen])
            self.ids = np.concatenate([self.ids, self._next_id + np.arange(len(corners))])
            self._next_id += len(corners)


def _guesses(before: GreyImage, after: GreyImage, by_odometry_rad: float) -> Iterator[float]:
    yield by_odometry_rad
    small = [cv2.pyrDown(cv2.pyrDown(i.equalized)).astype(np.float32) for i in (before, after)]
    window = cv2.createHanningWindow(small[0].shape[::-1], cv2.CV_32F)
    yield float(np.arctan(4 * cv2.phaseCorrelate(*small, window)[0][0] / after.view.focal_px))
    yield from (0.0, 0.2, -0.2)


@lru_cache(maxsize=1)
def _away_from_the_edge(warp: UprightWarp) -> np.ndarray:
    """The picture's edge stands still while the scene moves."""
    return cv2.erode(warp.valid.view(np.uint8), np.ones((13, 13)), borderValue=0)


def _patches(image: GreyImage, pixels: np.ndarray) -> np.ndarray:
    """(n, samples), each with no mean and of unit length."""
    at = pixels[:, None] + np.mgrid[-6:7:2, -6:7:2].reshape(2, -1).T.astype(np.float32)
    patches = cv2.remap(image.equalized, at[..., 0], at[..., 1], cv2.INTER_LINEAR).astype(float)
    patches -= patches.mean(axis=1, keepdims=True)
    return patches / np.linalg.norm(patches, axis=1, keepdims=True).clip(1e-6)


def _lucas_kanade(
    before: np.ndarray, after: np.ndarray, start: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    stop = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 15, 0.02
    end, found, _ = cv2.calcOpticalFlowPyrLK(
        before, after, start, start.copy(), winSize=_WINDOW, maxLevel=3, criteria=stop
    )
    return end, found[:, 0] > 0
