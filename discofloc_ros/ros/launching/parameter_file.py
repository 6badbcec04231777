"""Finds both nodes' parameters in a file of ours or of Nav2's, whatever the namespace.

ROS itself gives a node only the sections that match its full name, and says nothing of the rest.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import yaml

from discofloc_ros.core.errors import InputError
from discofloc_ros.ros.launching.values import Declared, misspelling, typed

MAX_BYTES = 1_000_000
_MARK = "ros__parameters"
# What the two nodes must agree on, though AMCL's section names only the localizer.
_AGREED = "global_frame_id", "map_topic", "first_map_only", "use_sim_time"
# AMCL has it, so it is no slip of the pen.
_UNUSED = "initial_pose.z"


class ParameterFile:
    """`substitute` expands launch's `$(...)` in a value. `warnings` grows as values are read."""

    def __init__(
        self,
        path: Path,
        declared: dict[str, Declared],
        namespace: str = "",
        substitute: Callable[[str], str] = str,
    ) -> None:
        self._path, self._declared, self._substitute = path, declared, substitute
        self._namespace = namespace.rstrip("/")
        self._sections: dict[str, list[tuple[str, yaml.Node]]] = {}
        self.warnings: set[str] = set()
        try:
            if path.stat().st_size > MAX_BYTES:
                raise InputError(f"{path}: larger than {MAX_BYTES:,} bytes: is it the right file?")
            content = path.read_bytes()
            for keys, value in _leaves(yaml.compose(content, yaml.SafeLoader)):
                self._add(keys, value)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        except (yaml.YAMLError, RecursionError) as error:
            cause = " ".join(str(error).split())
            if "\N{NO-BREAK SPACE}".encode() in content:
                cause = f"it holds no-break spaces, so type those again; {cause}"
            raise InputError(f"{path}: not valid YAML: {cause}") from None
        if not self._sections:
            raise InputError(f"{path}: has no parameters under `/**:` and `{_MARK}:`")

    def of_localizer(self) -> dict[str, Any]:
        if not self._matching("amcl", "floc", "ray_table"):
            self.warnings.add(
                f"{self._path} is not used: it has no section `/**`, `floc`, `amcl` or "
                f"`ray_table` for the namespace {self._namespace or '/'}"
            )
        return self._values(self._matching("amcl", "floc"))

    def of_ray_table(self) -> dict[str, Any]:
        agreed = {name: value for name, value in self.of_localizer().items() if name in _AGREED}
        sections = self._matching("ray_table")
        named = [section for section in sections if not section.endswith("*")]
        return self._values(sections) | agreed | self._values(named)

    def _add(self, keys: tuple[str, ...], value: yaml.Node) -> None:
        lowered = [key.lower() for key in keys]
        if _MARK in lowered[:-1]:
            mark = lowered.index(_MARK)
            section = "".join(f"/{key.strip('/')}" for key in keys[:mark]) or "/**"
            self._sections.setdefault(section, []).append((".".join(lowered[mark + 1 :]), value))
        elif name := next((key for key in lowered[-1:] if key in self._declared), None):
            raise InputError(f"{self._place(value)}: {name} must be indented under `{_MARK}:`")

    def _matching(self, *names: str) -> list[str]:
        """Later ones win: wildcards, then each name alone, then with its namespace."""
        ranks = {}
        for section in self._sections:
            pattern = re.escape(section).replace(r"/\*\*", "(/.+)?").replace(r"/\*", "/[^/]+")
            for rank, name in enumerate(names, 1):
                in_full = bool(re.fullmatch(pattern, f"{self._namespace}/{name}"))
                if in_full or re.fullmatch(pattern, f"/{name}"):
                    ranks[section] = rank * section.endswith(name), "*" not in section, in_full
        return sorted(ranks, key=ranks.__getitem__)

    def _values(self, sections: list[str]) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for section in sections:
            own: dict[str, Any] = {}
            for name, node in self._sections[section]:
                if name in self._declared:
                    value = self._value(name, node)
                    if own.get(name, value) != value:
                        self.warnings.add(f"{self._place(node)}: {name} overrides an earlier line")
                    own[name] = value
                elif name != _UNUSED and (warning := misspelling(name, self._declared)):
                    self.warnings.add(f"{self._place(node)}: {warning}")
            values |= own
        return values

    def _value(self, name: str, node: yaml.Node) -> Any:
        items = node.value if isinstance(node, yaml.SequenceNode) else [node]
        text = ", ".join(str(item.value) for item in items)
        try:
            return typed(name, self._substitute(text), self._declared[name].kind)
        except InputError as error:
            raise InputError(f"{self._place(node)}: {error}") from None

    def _place(self, node: yaml.Node) -> str:
        return f"{self._path}, line {node.start_mark.line + 1}"


def _leaves(
    node: yaml.Node | None, keys: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], yaml.Node]]:
    """Each value with the keys above it. A key may come twice, which ROS allows."""
    if isinstance(node, yaml.MappingNode):
        for key, value in node.value:
            yield from _leaves(
                value, keys if key.value == "<<" else (*keys, str(key.value).strip())
            )
    elif node is not None:
        yield keys, node
