"""A catalogue as one small file, which loads in seconds where the libraries take a minute."""

from __future__ import annotations

import io
from pathlib import Path

import cv2
import numpy as np

from discofloc_ros.io.atomic import write_atomically
from discofloc_ros.learning.world.catalog import Catalog
from discofloc_ros.learning.world.mesh import UV

_JPEG_QUALITY = 84


def write_catalog(path: Path, catalog: Catalog) -> None:
    """Textures become JPEG, and meshes half precision with each distinct vertex once."""
    arrays, quality = {}, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY]
    kinds = {layer: kind for kind, layers in catalog.textures.by_kind.items() for layer in layers}
    for layer, image in enumerate(catalog.textures.layers):
        arrays[f"texture/{kinds[layer]}/{layer}"] = cv2.imencode(".jpg", image, quality)[1]
    for role, meshes in catalog.pieces.items():
        for number, mesh in enumerate(meshes):
            halved = mesh.copy()
            halved[:, UV] = mesh[:, UV].clip(-1000, 1000)
            vertices, order = np.unique(halved.astype(np.float16), axis=0, return_inverse=True)
            arrays[f"mesh/{role}/{number}"] = np.ascontiguousarray(vertices.T)
            arrays[f"order/{role}/{number}"] = order.ravel().astype(np.int32)
    np.savez_compressed(content := io.BytesIO(), **arrays)  # type: ignore[arg-type]
    write_atomically(path, content.getvalue())


def read_catalog(path: Path) -> Catalog:
    catalog = Catalog()
    with np.load(path) as arrays:
        for name in arrays:
            part, kind, number = name.split("/")
            if part == "texture" and kind != "plain":
                catalog.textures.append(kind, cv2.imdecode(arrays[name], cv2.IMREAD_COLOR))
            elif part == "mesh":
                order = arrays[f"order/{kind}/{number}"]
                catalog.pieces[kind].append(arrays[name].T[order].astype(np.float32))
    return catalog
