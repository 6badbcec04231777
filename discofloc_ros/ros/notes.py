"""What a node must still know if it dies and the launch file starts it again."""

from __future__ import annotations

import json
import os
from pathlib import Path

from discofloc_ros.io.atomic import write_atomically
from discofloc_ros.ros.launching import NOTES_FOLDER


class Notes:
    """They last as long as the launch does, or without one as long as the process."""

    def __init__(self, node_name: str) -> None:
        folder = os.environ.get(NOTES_FOLDER)
        self._path = Path(folder) / f"{node_name}.json" if folder else None
        self._notes: dict[str, str] = {}
        if self._path and self._path.exists():
            self._notes = json.loads(self._path.read_bytes())

    def get(self, name: str) -> str:
        return self._notes.get(name, "")

    def set(self, name: str, text: str) -> None:
        if self.get(name) != text:
            self._notes[name] = text
            if self._path and self._path.parent.exists():
                write_atomically(self._path, json.dumps(self._notes).encode())
