"""The last seconds of a bag's TF tree. tf2 does this on a robot, but cannot be had without ROS."""

from __future__ import annotations

from bisect import bisect_left
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from discofloc_ros.core.errors import InputError
from discofloc_ros.io.messages.transforms import (
    NS_PER_S,
    MissingTransform,
    frame_name,
    matrix_of,
    stamp_ns,
)

_KEPT_NS = 30 * NS_PER_S


def ancestry(frame: str, parents: Mapping[str, str]) -> list[str]:
    """The frame, its parent, and so on up to the root."""
    frames = [frame]
    while frames[-1] in parents and parents[frames[-1]] not in frames:
        frames.append(parents[frames[-1]])
    return frames


@dataclass
class _Link:
    parent: str
    static: bool
    stamps_ns: deque[int] = field(default_factory=deque)
    matrices: deque[np.ndarray] = field(default_factory=deque)

    def at(self, time_ns: int | None) -> np.ndarray:
        if self.static or time_ns is None:
            return self.matrices[-1]
        if not self.stamps_ns[0] <= time_ns <= self.stamps_ns[-1]:
            first_s, last_s = (self.stamps_ns[end] / NS_PER_S for end in (0, -1))
            raise MissingTransform(
                f"the link below {self.parent} is known from {first_s:.2f} to {last_s:.2f} s, "
                f"but the image is stamped {time_ns / NS_PER_S:.2f} s"
            )
        after = bisect_left(self.stamps_ns, time_ns)
        if self.stamps_ns[after] == time_ns:
            return self.matrices[after]
        start_ns = self.stamps_ns[after - 1]
        start = self.matrices[after - 1]
        end = self.matrices[after]
        share = (time_ns - start_ns) / (self.stamps_ns[after] - start_ns)
        matrix = start + share * (end - start)
        turns = Rotation.from_matrix([start[:3, :3], end[:3, :3]])
        matrix[:3, :3] = Slerp([0, 1], turns)(share).as_matrix()
        return matrix


class FrameTree:
    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}
        self._parents: dict[str, str] = {}

    def add(self, message: Any, child: str, transform: Any, static: bool = False) -> None:
        """`message` has the header. Like tf2, drops what is not a rigid transform."""
        parent = frame_name(message.header.frame_id)
        child = frame_name(child)
        time_ns = stamp_ns(message)
        with suppress(InputError):
            matrix = matrix_of(transform)
            link = self._links.get(child)
            if link is None or static or link.parent != parent:
                link = self._links[child] = _Link(parent, static)
                self._parents[child] = parent
            position = bisect_left(link.stamps_ns, time_ns)
            link.stamps_ns.insert(position, time_ns)
            link.matrices.insert(position, matrix)
            while link.stamps_ns[0] < time_ns - _KEPT_NS and len(link.stamps_ns) > 2:
                link.stamps_ns.popleft()
                link.matrices.popleft()

    def look_up(self, target: str, source: str, time_ns: int | None) -> np.ndarray:
        """(4, 4): the source's pose in the target; the latest if `time_ns` is None."""
        from_target, from_source = ancestry(target, self._parents), ancestry(source, self._parents)
        common = next((frame for frame in from_source if frame in from_target), None)
        if common is None:
            raise MissingTransform(f"TF does not connect {target!r} to {source!r}")
        in_common = []
        for frames in (from_target, from_source):
            matrix = np.eye(4)
            for frame in frames[: frames.index(common)]:
                matrix = self._links[frame].at(time_ns) @ matrix
            in_common.append(matrix)
        return np.linalg.inv(in_common[0]) @ in_common[1]
