"""Keeps a launch file's arguments apart from those of the files that are included beside it.

launch holds the arguments of all files in one dictionary. Nav2's `params_file` and `autostart`, or
a TurtleBot's `model`, would become ours, and ours theirs.
"""

from __future__ import annotations

import inspect
import traceback
from collections.abc import Collection
from typing import Any

from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, SetLaunchConfiguration
from launch.launch_context import LaunchContext
from launch.substitutions import LaunchConfiguration
from launch.utilities import normalize_to_list_of_substitutions, perform_substitutions

# A robot has one clock, whichever file names it.
_SHARED = {"use_sim_time"}


class Scope:
    """Of the launch file that is being run. Make it in an `OpaqueFunction` of that file."""

    def __init__(self, context: LaunchContext) -> None:
        self._context = context
        # launch does not tell a file who included it, but it runs what is nested by recursion.
        frames = [frame.f_locals for frame, _ in traceback.walk_stack(inspect.currentframe())]
        levels = [(f["entity"], f["sub_entities"]) for f in frames if "sub_entities" in f]
        includes = [e for e, _ in levels if isinstance(e, IncludeLaunchDescription)]
        self._passed = [
            {self._text(name): value for name, value in include.launch_arguments}
            for include in includes
        ]
        first = next((i for i, (e, _) in enumerate(levels) if e in includes), len(levels))
        self._set_outside = {
            self._text(action.name)
            for _, actions in levels[first + 1 :]
            if isinstance(actions, list | tuple)  # Looking into a generator would use it up.
            for action in actions
            if isinstance(action, DeclareLaunchArgument | SetLaunchConfiguration)
        }

    @property
    def passed_directly(self) -> dict[str, Any]:
        return self._passed[0] if self._passed else {}

    def take(self, names: Collection[str]) -> dict[str, str]:
        """Those that the command line, our include or an include around it passed.

        What was passed to us alone is unset, so that the next file falls back on its own default.
        """
        settings = self._context.launch_configurations
        meant = _SHARED.union(*self._passed) if self._passed else set(names)
        taken = {name: settings[name] for name in names if name in meant and name in settings}
        if len(self._passed) < 2:
            return taken  # We are on our own, or in a timer, which hides who else has an argument.
        for name in taken.keys() & self.passed_directly.keys() - self._set_outside - _SHARED:
            parts = normalize_to_list_of_substitutions(self.passed_directly[name])
            if not any(isinstance(part, LaunchConfiguration) for part in parts):
                del settings[name]
        return taken

    def _text(self, name: Any) -> str:
        return perform_substitutions(self._context, normalize_to_list_of_substitutions(name))
