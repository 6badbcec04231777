"""The last seconds of a bag's TF tree. tf2 does this on a robot, but cannot be had without ROS."""

from __future__ import annotations

from bisect import bisect_left
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

from discofloc_ros.core.errors import InputError
from discofloc_ros.io.messages.transforms import NS_PER_S, frame_name, matrix_of, stamp_ns

_KEPT_NS = 30 * NS_PER_S


class MissingTransform(Exception):
    """Not known now; it may be after more messages."""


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
            raise MissingTransform(f"the link below {self.parent} is not known at the image's time")
        after = bisect_left(self.stamps_ns, time_ns)
        if self.stamps_ns[after] == time_ns:
            return self.matrices[after]
        start_ns = self.stamps_ns[after - 1]
        start = self.matrices[after - 1]
        end = self.matrices[after]
        share = (time_ns - start_ns) / (self.stamps_ns[after] - start_ns)
        matrix = start + share * (end - start)
        turn = cv2.Rodrigues(start[:3, :3].T @ end[:3, :3])[0]
        matrix[:3, :3] = start[:3, :3] @ cv2.Rodrigues(share * turn)[0]
        return matrix


class FrameTree:
    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}

    @property
    def parents(self) -> dict[str, str]:
        return {child: link.parent for child, link in self._links.items()}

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
            position = bisect_left(link.stamps_ns, time_ns)
            link.stamps_ns.insert(position, time_ns)
            link.matrices.insert(position, matrix)
            while link.stamps_ns[0] < time_ns - _KEPT_NS and len(link.stamps_ns) > 2:
                link.stamps_ns.popleft()
                link.matrices.popleft()

    def look_up(self, target: str, source: str, time_ns: int | None) -> np.ndarray:
        """(4, 4): the source's pose in the target; the latest if `time_ns` is None."""
        from_target, from_source = self._ancestry(target), self._ancestry(source)
        common = next((frame for frame in from_source if frame in from_target), None)
        if common is None:
            raise MissingTransform(f"TF does not connect {target!r} to {source!r}")
        in_common = []
        for ancestry in (from_target, from_source):
            matrix = np.eye(4)
            for frame in ancestry[: ancestry.index(common)]:
                matrix = self._links[frame].at(time_ns) @ matrix
            in_common.append(matrix)
        return np.linalg.inv(in_common[0]) @ in_common[1]

    def _ancestry(self, frame: str) -> list[str]:
        frames = [frame]
        while frames[-1] in self._links and self._links[frames[-1]].parent not in frames:
            frames.append(self._links[frames[-1]].parent)
        return frames
