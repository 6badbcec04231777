"""Turns the placed pictures of a drive into labelled views, and holds some stretches out."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import torch
from tqdm import tqdm

from discofloc_ros.core.geometry.floor_plan import FloorPlan
from discofloc_ros.core.memory.memory import Memory
from discofloc_ros.core.perception.model import Model
from discofloc_ros.core.perception.upright import View
from discofloc_ros.learning.adaptation.smoothing import Placed
from discofloc_ros.learning.adaptation.survey import Picture
from discofloc_ros.learning.training import columns
from discofloc_ros.learning.training.dataset import Scene
from discofloc_ros.learning.training.labels import DENSE_SIZE, label
from discofloc_ros.learning.training.tokens import encode

FEWEST_VIEWS = 80
# Neighbouring images are nearly the same, so a gap on both sides keeps a held-out stretch unseen.
_STRETCHES, _HELD_OUT_SHARE, _GAP = 5, 0.15, 3
_MAX_CORNER_SIGMA, _FEWEST_CORNERS = 0.12, 12
_SAME_VIEW_SPACINGS, _NEAREST_M = 1.0, 0.3


class Split(NamedTuple):
    """Positions in the list of placed pictures. Those held out come in unbroken stretches."""

    taught: list[int]
    held_out: list[range]


def split(count: int) -> Split:
    length = max(6, round(_HELD_OUT_SHARE * count / _STRETCHES))
    stretches = max(2, min(_STRETCHES, round(_HELD_OUT_SHARE * count / length)))
    firsts = [round((number + 0.5) * count / stretches - length / 2) for number in range(stretches)]
    avoided = {at for first in firsts for at in range(first - _GAP, first + length + _GAP)}
    held_out = [range(first, first + length) for first in firsts]
    return Split([at for at in range(count) if at not in avoided], held_out)


def scene_of(
    placed: Sequence[tuple[Picture, Placed]], plan: FloorPlan, memory: Memory | None = None
) -> Scene:
    """The plan labels the rays, and corners of known depth label the rest."""
    labels = label(
        [plan],
        torch.tensor([picture.view.extent for picture, _ in placed]),
        torch.tensor([place.camera_in_plan for _, place in placed]).float(),
        torch.stack(
            [_depths(picture.view, _points(picture, place, memory)) for picture, place in placed]
        ),
    )
    return Scene(lambda: [plan], labels, *columns.joined([picture.tokens for picture, _ in placed]))


def mirror_of(scene: Scene, pictures: Sequence[Picture], model: Model) -> Scene:
    """The same views mirrored and in another light: rooms of the same style that do not exist."""
    rng, tokens = np.random.default_rng(0), []
    for picture in tqdm(pictures, "mirroring", unit="image", disable=None):
        gains = rng.lognormal(0, 0.2) * rng.lognormal(0, 0.06, 3)
        levels = 255 * gains * np.linspace(0, 1, 256)[:, None] ** rng.lognormal(0, 0.2)
        image = cv2.LUT(cv2.flip(picture.image, 1), levels.clip(0, 255).astype(np.uint8)[None])
        tokens.append(encode(torch.from_numpy(image)[None], model.backbone, model.device))
    return Scene(scene.read_plans, scene.labels.mirrored(), *columns.joined(tokens))


def _points(picture: Picture, place: Placed, memory: Memory | None) -> np.ndarray:
    """(n, 3), right, down and forward: those that parallax measured, or else a keyframe's.

    A robot that turns on the spot triangulates nothing.
    """
    points = picture.parallax.points[picture.parallax.sigma < _MAX_CORNER_SIGMA]
    if len(points) < _FEWEST_CORNERS and memory:
        spacings = memory.spacings_from(place.camera_in_plan)
        row = int(spacings.argmin())
        if spacings[row] < _SAME_VIEW_SPACINGS and (known := memory.keyframe(row)):
            depth_m, (right, down) = known.corners.depth_m, known.corners.tangents.T
            step = place.camera_in_plan.inverse() @ known.camera
            ahead_m, left_m = step.apply(np.c_[depth_m, -right * depth_m]).T
            below_m = down * depth_m + picture.view.height_m - known.height_m
            return np.c_[-left_m, below_m, ahead_m][ahead_m > _NEAREST_M]
    return points * math.exp(place.log_scale)


def _depths(view: View, points: np.ndarray) -> torch.Tensor:
    """(DENSE_SIZE), 0 where there is no point."""
    cells = np.floor(view.shares_of(points)[:, ::-1] * DENSE_SIZE).astype(int)
    inside = ((cells >= 0) & (cells < DENSE_SIZE)).all(axis=1)
    depth_m = np.zeros(DENSE_SIZE, np.float32)
    depth_m[tuple(cells[inside].T)] = points[inside, 2]
    return torch.from_numpy(depth_m)
