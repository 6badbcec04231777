import math

import numpy as np
import pytest
import torch

from discofloc_ros.core.geometry.camera import Camera, Mount
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.core.geometry.ray_casting import RayCaster
from discofloc_ros.io.recordings.folder import FolderRecording
from discofloc_ros.learning.world import polygon
from discofloc_ros.learning.world.architect import random_layout
from discofloc_ros.learning.world.building import random_building
from discofloc_ros.learning.world.catalog import DEBIAN_FURNITURE, Catalog, load_catalog
from discofloc_ros.learning.world.catalog_file import read_catalog, write_catalog
from discofloc_ros.learning.world.mesh import NORMAL, Material, Surface, box
from discofloc_ros.learning.world.renderer import Renderer

KINDS = "home", "office", "shop", "warehouse", "mansion"


@pytest.fixture(scope="module")
def studio():
    pytest.importorskip("moderngl", reason="the `train` extra is not installed")
    catalog = load_catalog(None)
    return catalog, Renderer(catalog.textures)


@pytest.mark.parametrize("seed", range(10))
def test_a_cut_shares_a_polygon_out_and_an_inset_keeps_its_distance(seed):
    rng, whole = np.random.default_rng(seed), polygon.rectangle((1, 7), (2, 6))
    line = Pose(*rng.uniform((3, 3, -3), (5, 5, 3)))
    part, rest = (polygon.clipped(whole, side) for side in (line, line @ Pose(yaw=math.pi)))
    assert polygon.area(part) + polygon.area(rest) == pytest.approx(24)
    assert len(polygon.cells(part, (200, 200))[0]) * 0.05**2 == pytest.approx(
        polygon.area(part), abs=0.2
    )
    inner = polygon.inset(part, 0.2)
    farthest = [edge.inverse().apply(inner)[:, 1].max() for edge, _ in polygon.edges(part)]
    assert max(farthest) == pytest.approx(-0.2)


@pytest.mark.parametrize("kind", KINDS)
def test_each_opening_is_a_hole_in_one_wall_of_its_room_and_no_room_leaks(kind):
    for seed in range(4):
        layout = random_layout(np.random.default_rng(seed), kind)
        plan = layout.floor_plan()
        caster = RayCaster(plan.walls, plan.resolution_m)
        for room in layout.rooms:
            assert sum(len(side.holes) for side in room.sides(layout.half_wall_m)) == len(
                room.openings
            )
            assert any(opening.kind in ("door", "passage") for opening in room.openings)
            centre = torch.from_numpy(room.corners.mean(0))
            assert caster.cast(centre, torch.linspace(0, 6.28, 90), 60).isfinite().all()


def test_chance_gives_slanted_walls_and_every_kind_but_the_one_kept_out_of_training():
    layouts = [random_layout(np.random.default_rng(seed)) for seed in range(60)]
    assert {layout.kind for layout in layouts} == set(KINDS) - {"mansion"}
    turns = [
        e.yaw for layout in layouts for room in layout.rooms for e, _ in polygon.edges(room.corners)
    ]
    assert 0.02 < np.mean(np.abs(np.sin(2 * np.array(turns))) > 0.1) < 0.3


@pytest.mark.parametrize("kind", KINDS)
def test_the_rendered_walls_stand_where_the_plan_has_them(studio, kind):
    (catalog, renderer), rng = studio, np.random.default_rng(1)
    building = random_building(random_layout(rng, kind), catalog, rng)
    renderer.load(building)
    camera, errors = Camera.with_field_of_view(64, 48, 1.4), []
    angles = torch.atan((camera.cx - torch.arange(64)) / camera.fx)
    glass, doors = map(building.layout.openings_mask, ("partition", "closed_door"))
    # Glass and closed doors may be seen, by their frames and notices, or be seen through.
    walls, resolution_m = building.plan.walls, building.plan.resolution_m
    casters = [RayCaster(solid, resolution_m) for solid in (walls | doors, walls & ~glass)]
    for cell in rng.choice(np.argwhere(building.clearance_m > 0.5), 15):
        pose = Pose(*(cell[::-1] + 0.5) * building.plan.resolution_m, rng.uniform(0, 6))
        seen = renderer.render(camera, Mount(z=1.6), pose)
        ranges_m = [c.cast(torch.tensor(pose[:2]), pose.yaw + angles, 60) for c in casters]
        ratios = seen.depth_m[24] / (torch.stack(ranges_m) * angles.cos()).numpy()
        errors += list(np.abs(ratios - 1).min(axis=0)[seen.surface[24] == Surface.WALL])
        assert np.isfinite(seen.radiance).all()
    assert np.mean(np.array(errors) < 0.08) > 0.9


def test_a_triangle_without_a_normal_spoils_no_picture(studio):
    (catalog, renderer), rng = studio, np.random.default_rng(1)
    building = random_building(random_layout(rng, "home"), catalog, rng)
    building.rooms[0].shell[:, NORMAL] = 0
    renderer.load(building)
    pose = Pose(*building.layout.rooms[0].corners.mean(0))
    assert np.isfinite(
        renderer.render(Camera.with_field_of_view(64, 48, 1.4), Mount(), pose).radiance
    ).all()


def test_held_out_furniture_and_textures_are_none_of_trainings(tmp_path):
    pytest.importorskip("trimesh", reason="the `train` extra is not installed")
    library = DEBIAN_FURNITURE / "KatorLegaz.sh3f"
    if not library.exists():
        pytest.skip("Debian's sweethome3d-furniture is not installed")
    (tmp_path / library.name).symlink_to(library)
    trained, held_out = (load_catalog(tmp_path, held_out) for held_out in (False, True))

    chairs = trained.pieces["chair"]
    assert len(chairs) > 2
    assert all(abs(chair[:, 2].min()) < 0.03 and 0.3 < chair[:, 2].max() < 1.3 for chair in chairs)
    shapes = [
        {m[:, :3].tobytes() for role in c.pieces.values() for m in role}
        for c in (trained, held_out)
    ]
    layers = [{layer.tobytes() for layer in c.textures.layers[1:]} for c in (trained, held_out)]
    assert shapes[1]
    assert not shapes[0] & shapes[1]
    assert not layers[0] & layers[1]


def test_a_stored_catalogue_keeps_its_meshes_and_the_kind_and_number_of_each_texture(tmp_path):
    catalog = Catalog()
    for kind, level in (("wood", 40), ("other", 90), ("wood", 200)):
        catalog.textures.add(kind, np.full((8, 8, 3), (level, 100, 0), np.uint8))
    chair = box((-0.2, 0.2), (-0.3, 0.3), (0, 0.9), Material(layer=3))
    catalog.pieces["chair"].append(chair)
    write_catalog(tmp_path / "catalog.npz", catalog)
    read = read_catalog(tmp_path / "catalog.npz")
    assert read.textures.by_kind == catalog.textures.by_kind
    assert np.allclose(read.textures.layers, catalog.textures.layers, atol=3)
    assert np.allclose(read.pieces["chair"], [chair], atol=1e-3)


def test_a_generated_drive_can_be_evaluated(discofloc, tmp_path):
    pytest.importorskip("moderngl", reason="the `train` extra is not installed")
    drive, options = tmp_path / "drive", ("--images", 3, "--height", 0.3, "--kind", "home")
    assert discofloc("generate", "--out", drive, *options, "--furniture", "none")[0] == 0
    assert FolderRecording(drive).mount.z == 0.3
    assert "(3/3)" in discofloc("eval", drive / "map.yaml", drive, "--measures", "tracking")[1]
