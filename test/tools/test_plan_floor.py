"""Doors, wells, inside and outside, corrections and doubts, on a plan whose every line is known."""

import itertools
import math

import cv2
import numpy as np
import pytest
import torch
import yaml

from discofloc_ros.core.geometry.ray_casting import RayCaster
from discofloc_ros.io.map_yaml import read_map
from discofloc_ros.learning.wall_finder import WALLS_M
from discofloc_ros.tools.drawings.doors import needed_doors, swings_in_the_way, windows_among
from discofloc_ros.tools.drawings.halls import between_rooms, under_a_colonnade
from discofloc_ros.tools.drawings.outdoors import outdoors_of

# The sheet is 20 m by 14 m, at 2 cm a pixel. Two rooms lie side by side, from 2,2 to 18,12.
SCALE = "--points", "0,0,50,0", "--distance", 1
WEST, EAST, STAIRS = (6, 7), (14, 7), (15, 2.9)


class Paper:
    """Coordinates are metres from the top left."""

    def __init__(self, path):
        self.path, self.grey = path, np.full((700, 1000), 255, np.uint8)
        self.line((2, 2), (18, 2), (18, 12), (2, 12), (2, 2), width_m=0.3)
        self.line((10, 2), (10, 12), width_m=0.16)
        self.door(2, 4, 0.9)

    def line(self, *points, width_m=0.02):
        pixels = np.round(np.array(points) * 50).astype(np.int32)
        cv2.polylines(self.grey, [pixels], False, 0, round(50 * width_m), cv2.LINE_AA)

    def gap(self, x, y, width_m):
        self.grey[round(50 * y) : round(50 * (y + width_m)), 50 * x - 10 : 50 * x + 11] = 255

    def swing(self, x, y, reach_m):
        turns = np.linspace(0, math.pi / 2, 20)
        self.line((x, y), *np.c_[x + abs(reach_m) * np.cos(turns), y + reach_m * np.sin(turns)])

    def door(self, x, y, width_m):
        self.gap(x, y, width_m)
        self.swing(x, y, width_m)

    def stairs(self):
        self.line((13, 3.5), (17, 3.5))
        self.line((13, 2.8), (16.8, 2.8), (16.6, 2.7))
        for x in np.arange(13, 17.1, 0.28):
            self.line((x, 2), (x, 3.5))


class Result:
    def __init__(self, path, output):
        self.plan, self.output = read_map(path), output

    def at(self, raster, x, y):
        return self.plan.sample(raster, self.in_plan(x, y))

    def in_plan(self, x, y):
        return self.plan.plan_in_map.inverse().apply(np.array([x, 14.0 - y]))

    def joins(self, first, second):
        """For a robot 0.5 m wide that takes unknown cells for free, as Nav2 does by default."""
        roomy = self.plan.wall_distance_m > 0.25
        islands = cv2.connectedComponents(roomy.view(np.uint8), connectivity=4)[1]
        return self.at(islands, *first) == self.at(islands, *second) > 0


@pytest.fixture
def paper(tmp_path):
    return Paper(tmp_path / "floor.png")


@pytest.fixture
def convert(discofloc, paper, tmp_path):
    """Gives a Result, or else the message."""

    def run(*options, scale=SCALE):
        cv2.imwrite(str(paper.path), paper.grey)
        out = tmp_path / "map.yaml"
        status, output, errors = discofloc(
            "plan", paper.path, "--out", out, "--force", *scale, *options
        )
        return errors if status else Result(out, output)

    return run


@pytest.mark.parametrize("kind", ["single", "double", "sliding"])
def test_a_door_that_is_drawn_across_its_gap_is_opened(paper, convert, kind):
    width_m = 1.8 if kind == "double" else 1
    paper.gap(10, 6, width_m)
    if kind == "sliding":
        paper.line((10, 6), (10, 7), width_m=0.04)
        paper.line((10.3, 6.25), (10.3, 6.75), (10.37, 6.6))
    else:
        paper.line((9.92, 6), (9.92, 6 + width_m), (10.08, 6 + width_m), (10.08, 6))
        paper.swing(10, 6, 0.9 if kind == "double" else 1)
        paper.swing(10, 7.8, -0.9 * (kind == "double"))
    made = convert("--strict")
    assert made.joins(WEST, EAST)
    assert "found no fault" in made.output
    assert made.at(made.plan.floor, 2, 4.45)
    assert not made.at(made.plan.floor, 1.2, 8)


def test_an_automatic_entrance_whose_leaves_go_into_pockets_is_opened(paper, convert):
    paper.gap(18, 4.5, 5)
    for y in (4.5, 8):
        paper.line((17.8, y), (18.2, y), (18.2, y + 1.5), (17.8, y + 1.5), (17.8, y))
    for ends in ((5.4, 6.92), (7.08, 8.6)):
        paper.line(*((18, y) for y in ends), width_m=0.12)
    made = convert()
    assert made.joins(EAST, (18.1, 7))
    assert made.at(made.plan.wall_distance_m, 18, 5) < 0.1


def test_a_way_out_without_a_leaf_is_in_doubt_until_it_is_confirmed(paper, convert):
    paper.door(10, 6, 0.9)
    paper.gap(18, 6, 1.2)
    assert "may be a window" in convert().output
    assert "found no fault" in convert("--door", "900,300,900,360").output


def test_a_crowd_of_pillars_is_in_doubt(paper, convert):
    paper.door(10, 6, 0.9)
    for centre in itertools.product(range(220, 900, 110), range(200, 600, 100)):
        cv2.circle(paper.grey, centre, 12, 0, -1, cv2.LINE_AA)
    assert "So many pillars" in convert().output


def test_pillars_and_a_partition_of_one_line_are_kept(paper, convert):
    cv2.circle(paper.grey, (300, 250), 15, 0, 1, cv2.LINE_AA)
    paper.line((10, 8), (18, 8), width_m=0.03)
    made = convert()
    for spot in ((6, 5), (12, 8), (14, 8), (16, 8)):
        assert made.at(made.plan.wall_distance_m, *spot) < 0.08, spot


def test_stairs_are_no_floor_and_are_masked_but_rays_pass_over_them(paper, convert, tmp_path):
    paper.stairs()
    made, mask = convert(), read_map(tmp_path / "map.keepout.yaml")
    assert (mask.plan_in_map, mask.walls.shape) == (made.plan.plan_in_map, made.plan.walls.shape)
    assert made.at(mask.walls, *STAIRS)
    # The flight, and at most the landing between it and the east wall.
    assert 4 * 1.3 < mask.walls.sum() * WALLS_M**2 < 5 * 1.45
    assert made.plan.floor[mask.walls].mean() < 0.1
    assert made.plan.wall_distance_m[mask.walls].max() < 0.25
    caster, start = RayCaster(made.plan.structure, WALLS_M), made.in_plan(11, 2.9)
    range_m = caster.cast(torch.tensor(start[None]).float(), torch.zeros(1), 20.0)
    assert float(range_m) == pytest.approx(6.85, abs=0.25)
    assert convert("--inside", "750,145").joins(EAST, STAIRS)


def test_a_sealed_room_is_no_success_until_a_door_is_given_which_a_rerun_keeps(convert, tmp_path):
    made = convert()
    assert not made.joins(WEST, EAST)
    assert "NOT READY" in made.output
    assert "cannot be reached" in made.output
    assert "in doubt" in convert("--strict")
    for options in (["--door", "505,300"], [], ["--door", "505,300"]):
        made = convert(*options)
        assert made.joins(WEST, EAST)
        assert "found no fault" in made.output
    saved = yaml.safe_load((tmp_path / "map.corrections.yaml").read_text())
    assert saved == {"drawing": "floor.png", "corrections": [{"door": [505, 300]}]}


def test_corrections_hold_in_their_order_and_within_a_crop(convert):
    convert(
        "--door", "500,200,500,300", "--keep-out", "600,450,700,550", "--wall", "150,400,400,400"
    )
    made = convert("--crop", "50,70,950,650", "--erase", "140,390,250,410")
    assert made.joins(WEST, EAST)
    assert not made.joins(EAST, (13, 10))
    assert made.at(made.plan.walls, 7, 8)
    assert made.at(made.plan.floor, 4, 8)
    made = convert("--outside", "700,350")
    assert made.at(made.plan.floor, *WEST)
    assert not made.at(made.plan.free, *EAST)
    made = convert("--inside", "700,350")
    assert made.at(made.plan.floor, *EAST)


def test_floor_that_lacks_a_wall_is_reported_and_can_be_settled(paper, convert):
    paper.door(10, 6, 0.9)
    paper.gap(18, 2.3, 9.4)
    assert not (made := convert()).at(made.plan.floor, 17, 7)
    assert "NOT READY" in made.output
    assert (made := convert("--inside", "850,350")).at(made.plan.floor, 17, 7)
    assert not made.at(made.plan.floor, 18.9, 7)


def test_a_corridor_that_the_sheet_cuts_off_is_reported(paper, convert):
    paper.door(10, 6, 0.9)
    for y in (5.5, 7.5):
        paper.line((2, y), (10, y), width_m=0.16)
    assert "NOT READY" in (made := convert("--crop", "200,0,1000,700")).output
    assert "the floor runs to the edge of the sheet" in made.output.lower()


def test_a_wrong_scale_is_doubted_and_others_are_suggested(paper, convert):
    for y in (3, 6, 9):
        paper.door(10, y, 0.9)
    output = convert(scale=("--scale", "1:200", "--dpi", 127)).output
    assert "NOT READY" in output
    assert "--scale 1:100 --dpi 127 makes the drawing 20.0 m by 14.0 m" in output


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("drawing: other.png\ncorrections: [door: [1, 2]]", "are for `other.png`"),
        ("drawing: floor.png\ncorrections: [dor: [1, 2]]", "`dor` is no correction"),
        ("drawing: floor.png\ncorrections: [wall: [1, 2]]", "takes X1,Y1,X2,Y2"),
        ("drawing: floor.png\ncorrections: [inside: [5000, 2]]", "beyond the drawing"),
        ("drawing: floor.png\ncorrections: [inside: [500, 300]]", "on a wall"),
        ("shopping: [milk]", "Extra inputs"),
    ],
)
def test_bad_corrections_are_refused_by_cause_and_left_as_they_are(convert, tmp_path, text, cause):
    (path := tmp_path / "map.corrections.yaml").write_text(text)
    assert cause in convert("--door", "500,500")
    assert path.read_text() == text
    assert {file.name for file in tmp_path.iterdir()} == {"floor.png", path.name}


def test_corrections_may_be_typed_as_on_the_command_line(convert, tmp_path):
    text = "\ufeff# Mine\r\nDrawing: floor.png\r\nCorrections:\r\n\r\n- Door: 505, 300\r\n"
    (path := tmp_path / "map.corrections.yaml").write_bytes(text.encode())
    assert convert().joins(WEST, EAST)
    assert path.read_bytes() == text.encode()


def lines(*courses):
    """A mask of 40 m by 40 m."""
    mask = np.zeros((800, 800), np.uint8)
    return cv2.polylines(mask, [np.int32(np.array(c) * 20) for c in courses], False, 1, 3) > 0


def test_a_hall_behind_a_wide_gate_is_inside_and_the_bay_of_an_l_is_not():
    walls = lines([(10, 5), (5, 5), (5, 35), (35, 35), (35, 20), (20, 20), (20, 5), (15, 5)])
    outdoors = outdoors_of(walls, np.zeros_like(walls))
    assert not outdoors[160:690, 110:390].any()
    assert outdoors[:390, 410:].all()


@pytest.mark.parametrize("has_doors", [True, False])
def test_an_open_ended_passage_is_inside_if_it_joins_rooms(has_doors):
    corners = np.array([(0, 0), (8, 0), (8, 6), (0, 6), (0, 0)])
    walls = lines(*(np.add(corners, (x, y)) for x in (5, 13, 21) for y in (10, 20)))
    doors = lines(*([(x, y), (x + 1, y)] for x in (8, 16, 24) for y in (16, 20))) & has_doors
    assert outdoors_of(walls & ~doors, doors)[360, 340] != has_doors


def test_the_ground_between_a_colonnade_and_its_building_is_floor():
    walls = lines([(5, 5), (35, 5), (35, 20), (5, 20), (5, 5)])
    for column in range(120, 700, 140):
        walls[480:492, column : column + 12] = True
    outdoors = outdoors_of(walls, blank := np.zeros_like(walls))
    assert not under_a_colonnade(walls, outdoors, lettered=~blank).any()
    covered = under_a_colonnade(walls, outdoors, blank)
    assert covered[410:470, 140:670].all()
    assert not covered[500:].any()


def test_a_doubtful_door_opens_only_if_a_room_has_no_other():
    floor, doubtful = np.ones((100, 200), bool), np.zeros((100, 200), np.float32)
    floor[:, 99:102] = False
    assert not needed_doors(doubtful, floor, ~floor).any()
    doubtful[10:28, 98:103], doubtful[60:78, 98:103] = 0.15, 0.25
    assert np.array_equal(needed_doors(doubtful, floor, ~floor), doubtful > 0.2)
    floor[35:53] = True
    assert not needed_doors(doubtful, floor, ~floor).any()


@pytest.mark.parametrize(("probability", "is_removed"), [(0.4, True), (0.9, False)])
def test_a_doubtful_arc_that_shuts_its_door_is_no_wall(probability, is_removed):
    wall, doors = lines([(20, 0), (20, 40)]), lines([(20, 10), (20, 11)])
    arc = lines([(20, 9.9), (20.7, 10), (20.7, 11), (20, 11.1)]) & ~wall
    walls = wall & ~doors | arc
    found = np.where(arc, probability, walls).astype(np.float32)
    swings = swings_in_the_way(found, ~walls, walls, doors)
    assert swings[210, 414] == is_removed
    assert not (swings & wall).any()


def test_a_hall_within_thin_lines_is_inside_but_the_paper_within_a_frame_is_not():
    walls = lines([(10, 10), (14, 10), (14, 30), (10, 30), (10, 10)], [(10, 20), (14, 20)])
    doors = lines([(14, 14), (14, 15)], [(14, 24), (14, 25)])
    outdoors, walls = outdoors_of(walls & ~doors, doors), walls & ~doors
    hall = lines([(14, 10), (30, 10), (30, 30), (14, 30)])
    frame = lines([(2, 2), (38, 2), (38, 38), (2, 38), (2, 2)])
    assert between_rooms(hall, walls, doors, outdoors)[220:580, 300:580].all()
    assert not between_rooms(frame, walls, doors, outdoors).any()


@pytest.mark.parametrize(
    ("probability", "has_a_pane", "is_outer", "is_window"),
    [
        (0.75, True, True, True),
        (0.95, True, True, False),
        (0.6, False, True, False),
        (0.75, True, False, False),
    ],
)
def test_a_doubtful_way_out_with_a_line_across_it_is_a_window(
    probability, has_a_pane, is_outer, is_window
):
    doors, inked, outdoors = np.zeros((3, 40, 40), bool)
    doors[18:23, 10:30], inked[20, 10:30], outdoors[:18] = True, has_a_pane, is_outer
    assert windows_among(doors, probability * doors, inked, outdoors).any() == is_window
