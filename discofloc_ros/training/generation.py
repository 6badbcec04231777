"""Fills a work folder with labelled views and their backbone features, a file per building.

A building depends only on the seed and its number, so an interrupted run carries on where it was.
"""

from __future__ import annotations

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from functools import lru_cache, partial
from pathlib import Path

import cv2
import numpy as np
import safetensors.numpy
import torch
from tqdm import tqdm

from discofloc_ros.files.atomic import write_atomically
from discofloc_ros.perception.backbone import Backbone
from discofloc_ros.training.views import photograph
from discofloc_ros.world.building import random_building
from discofloc_ros.world.catalog import Catalog, load_catalog
from discofloc_ros.world.renderer import Renderer

VIEWS_PER_BUILDING = 50


def views_file(work: Path, building: int) -> Path:
    return work / f"{building:05}-views.safetensors"


def tokens_file(work: Path, building: int) -> Path:
    return work / f"{building:05}-tokens.safetensors"


def render_buildings(
    work: Path, count: int, seed: int, furniture: Path | None, view_size: tuple[int, int]
) -> None:
    missing = [number for number in range(count) if not views_file(work, number).exists()]
    render = partial(_render_building, work, seed, furniture, view_size)
    # A forked process cannot use its parent's OpenGL or CUDA.
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        try:
            done = count - len(missing)
            for _ in tqdm(pool.map(render, missing), "rendering", count, initial=done):
                pass
        finally:
            pool.shutdown(cancel_futures=True)


def encode_buildings(work: Path, count: int, backbone: Backbone, device: torch.device) -> None:
    missing = [number for number in range(count) if not tokens_file(work, number).exists()]
    for number in tqdm(missing, "encoding", count, initial=count - len(missing)):
        images = torch.from_numpy(safetensors.numpy.load_file(views_file(work, number))["image"])
        tokens = torch.cat([backbone(batch.to(device)).half().cpu() for batch in images.split(5)])
        content = safetensors.numpy.save({"tokens": tokens.numpy()})
        write_atomically(tokens_file(work, number), content)


@lru_cache(maxsize=1)
def _studio(furniture: Path | None) -> tuple[Catalog, Renderer]:
    """One per worker, on one thread: the pool already fills every core."""
    os.environ["LP_NUM_THREADS"] = "0"
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    catalog = load_catalog(furniture)
    return catalog, Renderer(catalog.textures)


def _render_building(
    work: Path, seed: int, furniture: Path | None, view_size: tuple[int, int], number: int
) -> None:
    catalog, renderer = _studio(furniture)
    rng = np.random.default_rng([seed, number])
    building = random_building(catalog, rng)
    arrays = photograph(building, renderer, VIEWS_PER_BUILDING, view_size, rng)
    arrays["occupancy"] = np.stack([building.plan.occupancy, building.laser_map.occupancy])
    write_atomically(views_file(work, number), safetensors.numpy.save(arrays))
