"""Fills a work folder with views of generated buildings, a file per building.

A building depends only on the seed and its number, so an interrupted run carries on where it was.
"""

from __future__ import annotations

import multiprocessing
import os
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import lru_cache, partial
from pathlib import Path

import cv2
import numpy as np
import safetensors.numpy
import torch
from tqdm import tqdm

from discofloc_ros.io.atomic import write_atomically
from discofloc_ros.learning.training.views import photograph
from discofloc_ros.learning.world.architect import random_layout
from discofloc_ros.learning.world.building import random_building
from discofloc_ros.learning.world.catalog import Catalog, load_catalog
from discofloc_ros.learning.world.renderer import Renderer

VIEWS_PER_BUILDING = 40
_MAX_WORKERS = 16


def render_buildings(
    files: Sequence[Path],
    seed: int,
    furniture: Path | None,
    held_out: bool,
    view_size: tuple[int, int],
) -> None:
    """Each file's name starts with its building's number."""
    missing = [file for file in files if not file.exists()]
    render = partial(_render_building, seed, furniture, held_out, view_size)
    # A forked process cannot use its parent's OpenGL or CUDA.
    workers, context = min(os.cpu_count() or 1, _MAX_WORKERS), multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(workers, context) as pool:
        try:
            done = len(files) - len(missing)
            for _ in tqdm(pool.map(render, missing), "rendering", len(files), initial=done):
                pass
        finally:
            pool.shutdown(cancel_futures=True)


@lru_cache(maxsize=1)
def _studio(furniture: Path | None, held_out: bool) -> tuple[Catalog, Renderer]:
    """One per worker, on one thread: the pool already fills every core."""
    os.environ["LP_NUM_THREADS"] = "0"
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    catalog = load_catalog(furniture, held_out)
    return catalog, Renderer(catalog.textures)


def _render_building(
    seed: int, furniture: Path | None, held_out: bool, view_size: tuple[int, int], file: Path
) -> None:
    catalog, renderer = _studio(furniture, held_out)
    rng = np.random.default_rng([seed, int(file.name.split("-")[0])])
    building = random_building(random_layout(rng), catalog, rng)
    arrays = photograph(building, renderer, VIEWS_PER_BUILDING, view_size, rng)
    arrays["occupancy"] = np.stack([building.plan.occupancy, building.laser_map.occupancy])
    arrays["resolution_m"] = np.array([building.plan.resolution_m])
    write_atomically(file, safetensors.numpy.save(arrays))
