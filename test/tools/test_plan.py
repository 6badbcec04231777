import functools
import math
import shutil

import cv2
import numpy as np
import pytest
import yaml
from PIL import Image

from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.io import visuals
from discofloc_ros.io.map_yaml import read_map
from discofloc_ros.io.vectors import Mark

ezdxf, pypdfium2, shapely = map(pytest.importorskip, ("ezdxf", "pypdfium2", "shapely"))
pytest.importorskip("reportlab")
pytest.importorskip("resvg_py")

from discofloc_ros.learning.generated_drawings.draft import random_draft  # noqa: E402
from discofloc_ros.learning.generated_drawings.marks import lines_of  # noqa: E402
from discofloc_ros.learning.training import walls as wall_training  # noqa: E402
from discofloc_ros.learning.wall_finder import WallFinder  # noqa: E402
from testbed.drawings import SCAN_DPI, scores, write_dxf, write_pdf, write_scan, write_svg  # noqa: E402

AT_100_DPI = "--scale", "1:100", "--dpi", 100
SOLID, HOLLOW, HATCHED = "solid", "hollow", "hatched"


def is_a_leader(mark):
    return mark.role == "label" and isinstance(mark, Mark) and math.dist(*mark.lines[0][:2]) > 4


@functools.cache
def draft_of(fill):
    """The first small one with furniture and windows, but no stairs, leaders or sliding doors."""
    drafts = (random_draft(np.random.default_rng([seed, 2]), fill) for seed in range(300))
    draft = next(
        d
        for d in drafts
        if d.structure.outline.envelope.area < 130
        and d.style.furniture_per_m2
        and d.structure.glass
        and not d.structure.wells
        and all(door.kind != "sliding" for door in d.structure.doors)
        and not any(map(is_a_leader, d.marks))
    )
    return draft._replace(marks=[mark for mark in draft.marks if mark.role != "finish"])


@pytest.fixture(scope="module")
def draft():
    return draft_of(SOLID)


@pytest.fixture
def plan(discofloc, tmp_path):
    """Gives the map, or else the message."""

    def run(drawing, *options):
        out = tmp_path / "map.yaml"
        status, _, errors = discofloc("plan", drawing, "--out", out, "--force", *options)
        return errors if status else read_map(out)

    return run


@pytest.fixture
def pdf(draft, tmp_path):
    write_pdf(tmp_path / "a.pdf", draft)
    return tmp_path / "a.pdf"


@pytest.fixture
def png(pdf):
    page = pypdfium2.PdfDocument(pdf)[0].render(100 / 72, grayscale=True).to_pil().convert("L")
    page.save(pdf.with_suffix(".png"))
    return pdf.with_suffix(".png")


def assert_clean(draft, made, draft_in_map, but=""):
    for name, (hits, of) in scores(draft, made, draft_in_map).items():
        # Of a small drawing's doorways, a closet's and a doubtful way out may stay shut.
        assert name == but or hits >= min(0.93 * of, of - 2), name


def assert_alike(made, expected):
    xy = np.argwhere(expected.walls)[:, ::-1] * 0.05 + 0.025
    xy = (made.plan_in_map.inverse() @ expected.plan_in_map).apply(xy)
    assert (made.sample(made.wall_distance_m, xy) < 0.08).mean() > 0.97
    assert made.floor.sum() == pytest.approx(expected.floor.sum(), rel=0.03)


@pytest.mark.parametrize("fill", [SOLID, HOLLOW, HATCHED])
def test_walls_stay_doorways_open_and_clutter_goes_in_every_format(plan, tmp_path, fill):
    draft, (pdf, dxf, scan) = draft_of(fill), (tmp_path / f"a.{k}" for k in ("PDF", "dxf", "jpg"))
    on_page, in_dxf = write_pdf(pdf, draft), write_dxf(dxf, draft)
    on_scan = write_scan(scan, pdf, draft, np.random.default_rng(0))
    assert_clean(draft, plan(pdf, "--scale", "1:100"), on_page)
    assert_clean(draft, plan(dxf), in_dxf)
    write_svg(svg := tmp_path / "a.svg", draft)
    assert_clean(draft, plan(svg, "--scale", "1:100"), on_page)
    assert_clean(draft, plan(scan, "--scale", "1:100", "--dpi", SCAN_DPI), on_scan)


def test_the_map_has_map_servers_keys_and_the_preview_shows_kept_and_dropped(plan, pdf, tmp_path):
    plan(pdf, "--scale", "1:100")
    header = yaml.safe_load((tmp_path / "map.yaml").read_text())
    assert set(header) == {
        "image",
        "resolution",
        "origin",
        "negate",
        "occupied_thresh",
        "free_thresh",
    }
    assert set(np.unique(cv2.imread(str(tmp_path / header["image"])))) == {0, 205, 254}
    picture = cv2.imread(str(tmp_path / "map.preview.png"))[:-28, :, ::-1].astype(int)
    for colour in (visuals.BLACK, visuals.RED):
        assert (np.abs(picture - colour).max(axis=2) < 60).sum() > 200


def test_two_points_give_the_same_map_as_the_ratio(plan, pdf, png):
    expected = plan(pdf, "--scale", "1:100")
    assert_alike(plan(pdf, "--points", "10,10,40,50", "--distance", 5), expected)
    assert_alike(plan(png, "--points", "0,0,300,400", "--distance", 12.7), expected)


@pytest.mark.parametrize("saved", ["transparent", "16 bits", "palette", "turned", "dark"])
def test_a_picture_as_programs_save_it_gives_the_same_map(plan, png, saved):
    expected, grey, exif = plan(png, *AT_100_DPI), np.array(Image.open(png)), Image.Exif()
    exif[0x0112] = 6 if saved == "turned" else 1
    picture = {
        "transparent": lambda: Image.fromarray(np.dstack([0 * grey] * 3 + [255 - grey])),
        "16 bits": lambda: Image.fromarray(grey.astype(np.uint16) * 257),
        "palette": lambda: Image.fromarray(grey).convert("RGB").quantize(64),
        "turned": lambda: Image.fromarray(np.rot90(grey)),
        "dark": lambda: Image.fromarray(255 - grey),
    }[saved]()
    picture.save(png, exif=exif)
    assert_alike(plan(png, *AT_100_DPI), expected)


def test_the_scale_is_asked_for_and_never_guessed(plan, draft, pdf, png, tmp_path):
    Image.open(png).save(png, dpi=(300, 300))
    write_dxf(dxf := tmp_path / "a.dxf", draft, units=0, per_m=100)
    for drawing, *options in ([pdf], [png], [png, "--scale", "1:100"], [dxf]):
        assert "what is its scale? Give" in plan(drawing, *options)
    assert not list(tmp_path.glob("*map*"))
    assert_clean(draft, plan(dxf, "--units", "CM"), Pose())
    assert "--scale does not apply" in plan(dxf, "--scale", "1:100")
    pdf.write_bytes(pdf.read_bytes().replace(b"/Rotate 0 /Trans", b"/UserUnit 2 /Tra"))
    assert "UserUnit" in plan(pdf, "--scale", "1:100")


def test_a_page_must_be_chosen_and_a_crop_keeps_the_frame(plan, draft, pdf):
    expected = plan(pdf, "--scale", "1:100")
    write_pdf(pdf, draft_of(HOLLOW), draft)
    for page in ([], ["--page", 3], ["--page", 0]):
        assert "from 1 to 2" in plan(pdf, "--scale", "1:100", *page)
    assert_alike(plan(pdf, "--scale", "1:100", "--page", 2, "--crop", "65,50,900,900"), expected)
    assert "outside" in plan(pdf, "--scale", "1:100", "--page", 2, "--crop", "800,800,900,900")


def test_layers_are_chosen_in_any_case_and_an_unknown_one_lists_them(plan, draft, tmp_path):
    layers = {role: role.upper() for role in ("wall", "window", "furniture")}
    write_dxf(dxf := tmp_path / "a.dxf", draft, layers=layers)
    made = plan(dxf, "--layers", "wall", "Win*", "--keep-all")
    # Windows may be drawn in the middle of their wall, so the ink is the truth here, not the faces.
    for role in ("wall", "window"):
        inked = [mark for mark in draft.marks if mark.role == role and mark.grey < 128]
        lines = [line for mark in inked for line in mark.lines]
        middles = np.concatenate([(line[1:] + line[:-1]) / 2 for line in lines])
        in_plan = made.plan_in_map.inverse().apply(middles)
        assert np.mean(made.sample(made.wall_distance_m, in_plan) < 0.075) >= 0.93, role
    assert_clean(draft, made, Pose(), but="wall kept")
    assert "FURNITURE" in plan(dxf, "--layers", "masonry")


def test_a_layer_of_lintels_does_not_shut_the_doors(plan, draft, tmp_path):
    lintels = [Mark("over", lines_of(door.shape()), 0, 0) for door in draft.structure.doors]
    layers = {"over": "house$0$A-HEADER", "wall": "roof terrace$0$A-WALL-FIXT"}
    write_dxf(dxf := tmp_path / "a.dxf", draft._replace(marks=draft.marks + lintels), layers=layers)
    assert_clean(draft, plan(dxf), Pose())


def test_survey_coordinates_do_not_reach_the_map(plan, draft, tmp_path):
    write_dxf(dxf := tmp_path / "a.dxf", draft, ezdxf.units.M, 1, shift_m=(4e5, 5e6))
    made = plan(dxf)
    assert made.plan_in_map.distance_to(Pose()) < 20
    write_dxf(dxf, draft, ezdxf.units.M, 1)
    assert made.floor.sum() == pytest.approx(plan(dxf).floor.sum(), rel=0.02)


def test_nothing_is_overwritten_unasked_and_the_drawing_never(discofloc, plan, png, tmp_path):
    content, words = png.read_bytes(), ("plan", png, "--out", png.with_suffix(".yaml"), *AT_100_DPI)
    assert discofloc(*words)[0] == 0
    png.with_suffix(".yaml").unlink()
    assert "a.map.png: already exists" in discofloc(*words)[2]
    assert png.read_bytes() == content
    assert "name another" in plan(shutil.copy(png, tmp_path / "map.map.png"), *AT_100_DPI)


@pytest.mark.parametrize("kind", ["pdf", "dxf", "svg", "png", "jpg"])
def test_an_empty_cut_or_foreign_file_is_refused_by_name(plan, draft, png, tmp_path, kind):
    write_dxf(tmp_path / "a.dxf", draft)
    write_svg(tmp_path / "a.svg", draft)
    Image.open(png).save(tmp_path / "a.jpg")
    path, options = tmp_path / f"a.{kind}", ("--points", "0,0,100,0", "--distance", 3)
    whole = path.read_bytes()
    cases = (
        (b"", "empty"),
        (whole[: len(whole) * 2 // 3], "cut short"),
        (b"\x00\xffa\n" * 99, "not a"),
    )
    for content, cause in cases:
        path.write_bytes(content)
        message = plan(path, *options)
        assert f"a.{kind}: " in message
        assert cause in message


def test_an_encrypted_blank_or_huge_drawing_is_refused_with_the_cause(plan, draft, pdf, tmp_path):
    assert "130,000 m²" in plan(pdf, "--scale", "1:100000")
    assert "too small" in plan(pdf, "--scale", "1:1")
    write_pdf(pdf, draft._replace(marks=[]))
    assert "empty" in plan(pdf, "--scale", "1:100")
    write_pdf(pdf, draft, encrypt="secret")
    assert "encrypted" in plan(pdf, "--scale", "1:100")
    ezdxf.new().saveas(tmp_path / "a.dxf")
    assert "empty" in plan(tmp_path / "a.dxf")


@pytest.mark.parametrize(("innermost", "cause"), [("none", "entities"), ("b9", "contains itself")])
def test_blocks_that_expand_without_end_are_refused(plan, tmp_path, innermost, cause):
    document = ezdxf.new()
    for depth in range(10):
        block = document.blocks.new(f"b{depth}")
        for _ in range(10):
            block.add_blockref(f"b{depth - 1}" if depth else innermost, (0, 0))
    document.modelspace().add_blockref("b9", (0, 0))
    document.saveas(tmp_path / "a.dxf")
    assert cause in plan(tmp_path / "a.dxf")


def test_tiles_leave_no_seams(monkeypatch, png):
    ink, finder = 255 - np.array(Image.open(png))[200:840, 200:840], WallFinder.shipped()
    whole = finder.findings(ink).walls > 0.5
    monkeypatch.setattr("discofloc_ros.learning.wall_finder._TILE_PX", 320)
    assert (whole != (finder.findings(ink).walls > 0.5)).sum() < 0.01 * whole.sum()


def test_the_wall_finders_training_writes_weights_that_load(tmp_path, monkeypatch):
    wall_training.train(tmp_path / "work", tmp_path / "weights", drawings=8, epochs=1)
    monkeypatch.setattr("discofloc_ros.learning.wall_finder.WEIGHTS", tmp_path / "weights")
    assert np.isfinite(WallFinder.shipped().findings(np.full((64, 64), 9, np.uint8))).all()


def test_likely_scales_are_suggested_with_their_true_sizes(plan, pdf, tmp_path):
    assert "--scale 1:100 makes the drawing" in plan(pdf)
    document = ezdxf.new(units=ezdxf.units.MM)
    space = document.modelspace()
    space.add_lwpolyline([(0, 0), (1200, 0), (1200, 800), (0, 800)], close=True)
    document.saveas(dxf := tmp_path / "a.dxf")
    assert "is 1.2 m by 0.8 m, too small" in plan(dxf)
    assert "--units cm makes the drawing 12.0 m by 8.0 m" in plan(dxf)
    # In inches its size is plausible too, but not that of its doors.
    document.units = ezdxf.units.IN
    document.blocks.new("door").add_arc((0, 0), 1, 0, 90)
    for x in (100, 400, 700):
        space.add_blockref("door", (x, 0), {"xscale": 85, "yscale": 85})
    document.saveas(dxf)
    assert "Its doors are of the usual width in cm, and not in the units" in plan(dxf)


def test_an_svg_is_cropped_in_its_own_coordinates_and_reads_no_other_file(plan, png, tmp_path):
    room = '<rect x="-300" y="200" width="50%" height="400" fill="none" stroke="#000"/>'
    svg, options = tmp_path / "a.svg", ("--units", "cm", "--keep-all")
    head = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="-500,0,1200,900" stroke-width="20">'
    svg.write_text(f"{head}{room}</svg>")
    assert "--units cm makes the drawing 12.0 m by 9.0 m" in plan(svg)
    whole = plan(svg, *options)
    assert whole.floor.sum() * 0.05**2 == pytest.approx(5.8 * 3.8, rel=0.03)
    assert whole.plan_in_map[:2] == pytest.approx((0.9, 1.9), abs=0.06)
    assert_alike(plan(svg, *options, "--crop", "-400,100,400,700"), whole)
    svg.write_text(f'{head}<image href="{png}"/></svg>')
    assert "links to the picture" in plan(svg, *options)
