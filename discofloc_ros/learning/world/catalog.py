"""Furniture meshes and their textures, from Sweet Home 3D's furniture libraries."""

from __future__ import annotations

import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from discofloc_ros.core.errors import InputError
from discofloc_ros.io.documents import decode_photograph
from discofloc_ros.learning.world import mesh
from discofloc_ros.learning.world.pictures import add_procedural
from discofloc_ros.learning.world.textures import Textures, resized

DEBIAN_FURNITURE = Path("/usr/share/sweethome3d/furniture")
_MAX_OBJ_BYTES = 2_000_000
_HELD_OUT_ONE_IN = 6
_TEXTURE_KINDS = {
    "wood": "^(?!.*(log|map|sand|bump)).*"
    "(wood|oak|beech$|alder|pine$|teak|teca|cherry|madera|^ash)",
    "carpet": "fabric|cloth-|denim|tela|tecido|granite|marble|rock0|stone$|leather",
}
# The first pattern that a piece's name matches gives its role.
_ROLES = {
    "fitting": "plug|switch|wall.*socket|intercom|thermometer|emergency|wall hanger|^calendar",
    "unused": "wall|ceiling|pendant|hanging light|socket|corner|street|park|chimney|fence|railing"
    "|shower|container|lamppost|lying|horse|carpet|rug|mat$|tatami|blind|curtain|sitting",
    "radiator": "radiator",
    "person": "male$|boy$|girl$",
    "hung": "upper|hood|heater|boiler",
    "bed": "bed$|crib",
    "sofa": "sofa|couch|armchair$",
    "chair": "chair|stool",
    "plant": "plant|yucca|bamboo|ficus|bonsai",
    "storage": "wardrobe|cupboard|bookcase|shelves|locker|filing|dresser|chest$",
}


@dataclass
class Catalog:
    """Meshes (n, VERTEX_FLOATS) by role: centred, standing on z = 0 and facing -y."""

    textures: Textures = field(default_factory=Textures)
    pieces: dict[str, list[np.ndarray]] = field(default_factory=lambda: defaultdict(list))


def load_catalog(folder: Path | None, held_out: bool = False) -> Catalog:
    """Procedural textures, plus the contents of the `.sh3f` files in `folder` if one is given.

    The `held_out` catalogue shares no mesh and no texture file with the one that training uses.
    """
    catalog, photographs = Catalog(), []
    libraries = sorted(folder.glob("*.sh3f")) if folder else []
    if folder and not libraries:
        raise InputError(
            f"{folder} holds no .sh3f furniture libraries: install Debian's sweethome3d-furniture"
        )
    try:
        with ExitStack() as stack:
            archives = [stack.enter_context(zipfile.ZipFile(path)) for path in libraries]
            pieces = _one_side([p for a in archives for p in _pieces_of(a)], held_out)
            for piece in tqdm(pieces, "furniture", leave=False, disable=None):
                _add_piece(catalog, piece)
                photographs += piece.photographs()
    except (zipfile.BadZipFile, KeyError) as error:
        raise InputError(f"{folder} holds a damaged furniture library: {error}") from error
    for photograph in photographs:
        if photograph.kind != "picture":
            catalog.textures.add(photograph.kind, photograph.image)
    figures = [photograph.image for photograph in photographs if photograph.kind == "picture"]
    add_procedural(catalog.textures, figures, np.random.default_rng(int(held_out)))
    return catalog


class _Photograph(NamedTuple):
    kind: str
    image: np.ndarray


class _Piece(NamedTuple):
    """One entry of a library, and the files in its model's folder."""

    archive: zipfile.ZipFile
    entry: dict[str, str]
    files: list[zipfile.ZipInfo]

    @property
    def textures(self) -> list[zipfile.ZipInfo]:
        return [file for file in self.files if file.filename.lower().endswith((".jpg", ".png"))]

    def photographs(self) -> list[_Photograph]:
        """Its icon and its textures."""
        names = [file.filename for file in self.textures if file.filename.endswith(".jpg")]
        found = []
        for name in (self.entry["icon"].lstrip("/"), *names):
            image = decode_photograph(self.archive.read(name))
            kind = _first_match(_TEXTURE_KINDS, Path(name).stem) if name in names else None
            found.append(
                _Photograph(kind or "picture", image if kind else resized(image, 256, 256))
            )
        return found


def _pieces_of(archive: zipfile.ZipFile) -> list[_Piece]:
    text = archive.read("PluginFurnitureCatalog.properties").decode("latin-1")
    entries: dict[str, dict[str, str]] = defaultdict(dict)
    for key, number, value in re.findall(r"^(\w+)#(\d+)=(.*?)\r?$", text, re.MULTILINE):
        entries[number][key] = value
    folders = defaultdict(list)
    for file in archive.infolist():
        folders[PurePosixPath("/", file.filename).parent].append(file)
    pieces = []
    for entry in entries.values():
        model = PurePosixPath("/", entry["model"])
        # Models that share the library's own folder have no textures, only everyone's icons.
        own = [
            f
            for f in folders[model.parent]
            if len(model.parts) > 3 or model.stem + "." in f.filename
        ]
        pieces.append(_Piece(archive, entry, own))
    return pieces


def _one_side(pieces: list[_Piece], held_out: bool) -> list[_Piece]:
    def is_held_out(piece: _Piece) -> bool:
        return zlib.crc32(piece.entry["model"].encode()) % _HELD_OUT_ONE_IN == 0

    trained = [piece for piece in pieces if not is_held_out(piece)]
    if not held_out:
        return trained
    seen = {file.CRC for piece in trained for file in piece.textures}
    return [p for p in pieces if is_held_out(p) and not seen & {f.CRC for f in p.textures}]


def _first_match(table: Mapping[str, str], name: str) -> str | None:
    """The first key whose pattern is found in `name`."""
    return next((key for key, pattern in table.items() if re.search(pattern, name.lower())), None)


def _role(entry: dict[str, str], size_m: np.ndarray) -> str | None:
    name, category = entry["name"].lower(), entry["category"]
    if category in ("Exterior", "Vehicles", "Staircases", "Doors and windows") or max(size_m) > 2.5:
        return None
    if role := _first_match(_ROLES, name):
        too_small = role != "fitting" and size_m.max() < 0.62
        return None if role == "unused" else "small" if too_small else role
    if category == "Characters" or size_m.max() < 0.12:
        return None
    if size_m.max() < 0.62:
        return "small"
    if size_m[2] < 0.3 or float(entry.get("elevation", 0)) > 90:
        return None
    if re.search("table|desk|workbench", name) and 0.6 < size_m[2] < 0.95:
        return "table"
    return category.lower() if category in ("Bathroom", "Kitchen") else "standing"


def _add_piece(catalog: Catalog, piece: _Piece) -> None:
    import trimesh  # Only training needs it.

    archive, entry, files = piece
    size_m = np.array([float(entry[key]) for key in ("width", "depth", "height")]) / 100
    role, path = _role(entry, size_m), entry["model"].lstrip("/")
    if role is None or archive.getinfo(path).file_size > _MAX_OBJ_BYTES:
        return
    resolver = trimesh.resolvers.ZipResolver(
        {PurePosixPath(file.filename).name: archive.read(file) for file in files}
    )
    scene = trimesh.load_scene(archive.open(path), "obj", resolver=resolver, process=False)
    parts = [part for part in scene.geometry.values() if isinstance(part, trimesh.Trimesh)]
    vertices = np.concatenate([_vertices(part, catalog.textures) for part in parts])

    rotation = np.array(entry.get("modelRotation", "1 0 0 0 1 0 0 0 1").split(), float)
    y_up_to_z_up = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])
    xyz = vertices[:, mesh.POSITION] @ (y_up_to_z_up @ rotation.reshape(3, 3)).T
    xyz = ((xyz - xyz.min(0)) / np.ptp(xyz, axis=0).clip(1e-6) - (0.5, 0.5, 0)) * size_m
    vertices[:, mesh.POSITION] = xyz
    catalog.pieces[role].append(_simplified(vertices, 400 if size_m.max() < 0.62 else 2000))


def _vertices(part: Any, textures: Textures) -> np.ndarray:
    corners = part.faces.ravel()
    vertices = np.zeros((len(corners), mesh.VERTEX_FLOATS), np.float32)
    vertices[:, mesh.POSITION] = part.vertices[corners]
    vertices[:, [mesh.GLOSS, mesh.SURFACE]] = 0.15, mesh.Surface.OBJECT
    material = getattr(part.visual, "material", None)
    image = getattr(material, "image", None)
    if image is not None and part.visual.uv is not None:
        kind = _first_match(_TEXTURE_KINDS, Path(image.info.get("file_path", "")).stem)
        vertices[:, mesh.LAYER] = textures.add(kind or "other", np.asarray(image.convert("RGB")))
        vertices[:, mesh.UV] = part.visual.uv[corners]
        vertices[:, mesh.COLOUR] = 1
    else:
        vertices[:, mesh.COLOUR] = material.diffuse[:3] / 255 if material else 0.7
    return vertices


def _simplified(vertices: np.ndarray, max_triangles: int) -> np.ndarray:
    """Merges nearby corners until few triangles are left, and smooths across gentle edges."""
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
    owners, flat = cluster[kept].ravel(), normals.repeat(3, axis=0)
    smooth = np.stack([np.bincount(owners, flat[:, axis]) for axis in range(3)], 1)[owners]
    flat, smooth = (n / (np.linalg.norm(n, axis=1, keepdims=True) + 1e-12) for n in (flat, smooth))
    vertices = vertices[kept.repeat(3)]
    vertices[:, mesh.POSITION] = corners.reshape(-1, 3)
    vertices[:, mesh.NORMAL] = np.where((flat * smooth).sum(1, keepdims=True) > 0.87, smooth, flat)
    return vertices
