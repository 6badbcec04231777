"""Furniture meshes and their textures, from Sweet Home 3D's furniture libraries."""

from __future__ import annotations

import re
import zipfile
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

import cv2
import numpy as np
from tqdm import tqdm

from discofloc_ros.errors import InputError
from discofloc_ros.world import mesh
from discofloc_ros.world.textures import Textures

DEBIAN_FURNITURE = Path("/usr/share/sweethome3d/furniture")
_MAX_OBJ_BYTES = 2_000_000
_NOT_FREE_STANDING = re.compile(
    "wall|ceiling|pendant|hanging light|plug|switch|socket|corner|street|park|chimney|fence"
    "|railing|shower|container|lamppost|lying|horse|carpet|rug|mat$|tatami",
    re.IGNORECASE,
)
_TEXTURE_KINDS = {
    "wood": re.compile("wood|oak|beech|alder|pine-|teak|teca|cherry|madera|^ash", re.IGNORECASE),
    "carpet": re.compile("fabric|cloth-|denim|tela|granite|marble", re.IGNORECASE),
}


@dataclass
class Catalog:
    """Meshes (n, VERTEX_FLOATS) by role: centred, standing on z = 0 and facing -y."""

    textures: Textures = field(default_factory=Textures)
    pieces: dict[str, list[np.ndarray]] = field(default_factory=lambda: defaultdict(list))


def load_catalog(folder: Path | None) -> Catalog:
    """Procedural textures, plus the contents of the `.sh3f` files in `folder` if one is given."""
    catalog = Catalog()
    libraries = sorted(folder.glob("*.sh3f")) if folder else []
    if folder and not libraries:
        raise InputError(
            f"{folder} holds no .sh3f furniture libraries: install Debian's sweethome3d-furniture"
        )
    for path in libraries:
        try:
            with zipfile.ZipFile(path) as archive:
                for entry in tqdm(_entries(archive), desc=path.stem, leave=False, disable=None):
                    _add_piece(catalog, archive, entry)
        except (zipfile.BadZipFile, KeyError) as error:
            raise InputError(f"{path} is not a furniture library: {error}") from error
    catalog.textures.add_procedural(np.random.default_rng(0))
    return catalog


def _entries(archive: zipfile.ZipFile) -> list[dict[str, str]]:
    text = archive.read("PluginFurnitureCatalog.properties").decode("latin-1")
    entries: dict[str, dict[str, str]] = defaultdict(dict)
    for key, number, value in re.findall(r"^(\w+)#(\d+)=(.*?)\r?$", text, re.MULTILINE):
        entries[number][key] = value
    return list(entries.values())


def _role(entry: dict[str, str], size_m: np.ndarray) -> str | None:
    name, category = entry["name"].lower(), entry["category"]
    if category in ("Exterior", "Vehicles", "Staircases", "Doors and windows"):
        return None
    if _NOT_FREE_STANDING.search(name) or size_m.max() > 2.5 or size_m.max() < 0.12:
        return None
    if category == "Characters":
        return "person" if re.search("male|boy|girl", name) and size_m[2] > 1 else None
    if size_m.max() < 0.62:
        return "small"
    if size_m[2] < 0.3:
        return None
    if float(entry.get("elevation", 0)) > 50:
        return "hung"
    if re.search("chair|stool", name):
        return "chair"
    if re.search("table|desk|workbench", name) and 0.6 < size_m[2] < 0.95:
        return "table"
    return "home" if category in ("Bedroom", "Bathroom", "Kitchen") else "standing"


def _add_piece(catalog: Catalog, archive: zipfile.ZipFile, entry: dict[str, str]) -> None:
    import trimesh  # Only training needs it.

    size_m = np.array([float(entry[key]) for key in ("width", "depth", "height")]) / 100
    role, path = _role(entry, size_m), PurePosixPath(entry["model"].lstrip("/"))
    if role is None or archive.getinfo(str(path)).file_size > _MAX_OBJ_BYTES:
        return
    siblings = [name for name in archive.namelist() if PurePosixPath(name).parent == path.parent]
    resolver = trimesh.resolvers.ZipResolver(
        {PurePosixPath(name).name: archive.read(name) for name in siblings}
    )
    scene = trimesh.load_scene(archive.open(str(path)), "obj", resolver=resolver, process=False)
    parts = [part for part in scene.geometry.values() if isinstance(part, trimesh.Trimesh)]
    vertices = np.concatenate([_vertices(part, catalog.textures) for part in parts])

    rotation = np.array(entry.get("modelRotation", "1 0 0 0 1 0 0 0 1").split(), float)
    y_up_to_z_up = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])
    xyz = vertices[:, mesh.POSITION] @ (y_up_to_z_up @ rotation.reshape(3, 3)).T
    xyz = ((xyz - xyz.min(0)) / np.ptp(xyz, axis=0).clip(1e-6) - (0.5, 0.5, 0)) * size_m
    vertices[:, mesh.POSITION] = xyz
    catalog.pieces[role].append(_simplified(vertices, 500 if role == "small" else 2500))

    icon = cv2.imdecode(
        np.frombuffer(archive.read(entry["icon"].lstrip("/")), np.uint8), cv2.IMREAD_COLOR
    )[..., ::-1]
    if role != "small":
        catalog.textures.add("picture", icon)


def _vertices(part: Any, textures: Textures) -> np.ndarray:
    corners = part.faces.ravel()
    vertices = np.zeros((len(corners), mesh.VERTEX_FLOATS), np.float32)
    vertices[:, mesh.POSITION] = part.vertices[corners]
    vertices[:, mesh.SURFACE] = mesh.Surface.OBJECT
    material = getattr(part.visual, "material", None)
    image = getattr(material, "image", None)
    if image is not None and part.visual.uv is not None:
        name = Path(image.info.get("file_path", "")).name
        kind = next((k for k, names in _TEXTURE_KINDS.items() if names.search(name)), "picture")
        vertices[:, mesh.LAYER] = textures.add(kind, np.asarray(image.convert("RGB")))
        vertices[:, mesh.UV] = part.visual.uv[corners]
        vertices[:, mesh.COLOUR] = 1
    else:
        vertices[:, mesh.COLOUR] = material.diffuse[:3] / 255 if material else 0.7
    return vertices


def _simplified(vertices: np.ndarray, max_triangles: int) -> np.ndarray:
    """Merges nearby corners until few triangles are left, and gives each its flat normal."""
    xyz = vertices[:, mesh.POSITION]
    for cell_m in 0.002 * 1.5 ** np.arange(12):
        cells = np.round(xyz / cell_m).astype(np.int64) @ (1, 1 << 20, 1 << 40)
        cluster = np.unique(cells, return_inverse=True)[1].reshape(-1, 3)
        kept = (cluster != np.roll(cluster, 1, axis=1)).all(axis=1)
        if kept.sum() <= max_triangles:
            break
    members = cluster.ravel()
    centres = np.stack([np.bincount(members, xyz[:, axis]) for axis in range(3)], 1)
    corners = (centres / np.bincount(members)[:, None])[cluster[kept]]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12
    vertices = vertices[kept.repeat(3)]
    vertices[:, mesh.POSITION] = corners.reshape(-1, 3)
    vertices[:, mesh.NORMAL] = normals.repeat(3, axis=0)
    return vertices
