"""Fills a work folder with views of generated buildings.

A building depends only on the seed and its number, so an interrupted run carries on where it was.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from discofloc_ros.learning.training.views import photograph
from discofloc_ros.learning.training.work_folder import number_of, write_views
from discofloc_ros.learning.training.workers import for_each
from discofloc_ros.learning.world.architect import random_layout
from discofloc_ros.learning.world.building import random_building
from discofloc_ros.learning.world.catalog import Catalog, load_catalog
from discofloc_ros.learning.world.catalog_file import read_catalog, write_catalog
from discofloc_ros.learning.world.renderer import Renderer

VIEWS_PER_BUILDING = 40


def render_buildings(
    trained: Sequence[Path],
    held_out: Sequence[Path],
    seed: int,
    furniture: Path | None,
    view_size: tuple[int, int],
) -> None:
    """Writes those of these views files that are missing."""
    missing = []
    for name, files in (("trained", trained), ("held-out", held_out)):
        catalog = files[0].with_name(f"catalog-{name}.npz")
        if not catalog.exists():
            write_catalog(catalog, load_catalog(furniture, files is held_out))
        missing += [(catalog, file) for file in files if not file.exists()]
    for_each(partial(_render_building, seed, view_size), missing, "rendering")


@lru_cache(maxsize=1)
def _renderer_of(catalog_file: Path) -> tuple[Catalog, Renderer]:
    catalog = read_catalog(catalog_file)
    return catalog, Renderer(catalog.textures)


def _render_building(seed: int, view_size: tuple[int, int], files: tuple[Path, Path]) -> None:
    (catalog, renderer), file = _renderer_of(files[0]), files[1]
    rng = np.random.default_rng([seed, number_of(file)])
    building = random_building(random_layout(rng), catalog, rng)
    views = photograph(building, renderer, VIEWS_PER_BUILDING, view_size, rng)
    write_views(file, [building.plan, building.laser_map], **views)
