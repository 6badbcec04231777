"""What `check` has found, as text or as JSON."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field

from discofloc_ros.core.geometry.camera import Mount

_MENDED = {"roll", "pitch", "yaw", "focal", "delay", "turns", "mirror", "map", "wheels"}


@dataclass
class Report:
    """`problems` are sure. `notes` say what this drive cannot tell, and `corrections` are lines to
    paste. A figure that could not be measured stays as it was stated.
    """

    mount: Mount
    map_scale: float = 1.0
    focal_scale: float = 1.0
    wheel_scale: float = 1.0
    delay: float = 0.0
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    corrections: list[str] = field(default_factory=list)
    measured: list[str] = field(default_factory=list)
    causes: list[str] = field(default_factory=list)

    def blame(self, cause: str, sentence: str) -> None:
        """`cause` is a word or two, for programs."""
        self.causes.append(cause)
        self.problems.append(sentence)

    @property
    def can_see(self) -> bool:
        """False if the images or the motion are so poor that they could explain any misfit."""
        return set(self.causes) <= _MENDED

    def as_json(self) -> str:
        return json.dumps(asdict(self), indent=2)

    def as_text(self) -> str:
        parts = {
            "Problems": self.problems,
            "Corrections": self.corrections,
            "What this drive cannot tell": self.notes,
            "Measured": self.measured,
        }
        blocks = [
            "\n".join([f"{title}:", *(f"  {line}" for line in lines)])
            for title, lines in parts.items()
            if lines
        ]
        return "\n\n".join(blocks if self.problems else ["No problem was found.", *blocks])
