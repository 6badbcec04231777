"""The services of Nav2's map_server, for the map that `ray_table_node` publishes."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from ament_index_python.packages import PackageNotFoundError, get_package_share_directory
from nav_msgs.srv import GetMap

from discofloc_ros.core.errors import InputError
from discofloc_ros.io.map_yaml import files_of_map
from discofloc_ros.ros.managed_node import ManagedNode
from discofloc_ros.ros.optional import optional_type


class MapServices:
    """`load` publishes a map file or raises `InputError`; `published` gives the message."""

    def __init__(
        self, node: ManagedNode, load: Callable[[Path], None], published: Callable[[], Any]
    ) -> None:
        self._node, self._load, self._published = node, load, published
        node.while_configured.answer(GetMap, "map_server/map", self._on_get)
        if service := optional_type("nav2_msgs.srv", "LoadMap"):
            node.while_configured.answer(service, "map_server/load_map", self._on_load)

    def _on_get(self, _: Any, reply: Any) -> None:
        if self._node.is_active:
            reply.map = self._published()

    def _on_load(self, request: Any, reply: Any) -> None:
        """The reply holds the code of the step that fails, as map_server gives it."""
        try:
            reply.result = reply.RESULT_UNDEFINED_FAILURE
            if not self._node.is_active:
                raise InputError("the node is not active")
            reply.result = reply.RESULT_MAP_DOES_NOT_EXIST
            path = _path_of(request.map_url)
            reply.result = reply.RESULT_INVALID_MAP_METADATA
            files_of_map(path)
            reply.result = reply.RESULT_INVALID_MAP_DATA
            self._load(path)
        except InputError as error:
            self._node.log.error(f"load_map: {error}; the map stays as it was")
        else:
            reply.result, reply.map = reply.RESULT_SUCCESS, self._published()


def _path_of(url: str) -> Path:
    if not url:
        raise InputError("map_url is empty")
    if not url.startswith("package://"):
        return Path(url.removeprefix("file://")).expanduser()
    package, _, rest = url.removeprefix("package://").partition("/")
    try:
        return Path(get_package_share_directory(package)) / rest
    except (PackageNotFoundError, ValueError) as error:
        raise InputError(f"{url}: there is no package {package!r}") from error
