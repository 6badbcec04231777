"""Saves generated drawings as users' files, and scores the maps that `plan` makes of them."""

import math

import cv2
import ezdxf
import numpy as np
import pypdfium2
import shapely
from ezdxf.enums import TextEntityAlignment
from ezdxf.lldxf.const import VALID_DXF_LINEWEIGHTS
from reportlab.pdfgen.canvas import FILL_EVEN_ODD, Canvas

from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.io.vectors import Window
from discofloc_ros.learning.generated_drawings.marks import Text
from discofloc_ros.learning.generated_drawings.raster import printed, scanned
from discofloc_ros.learning.share import Share

POINTS_PER_M, SCAN_DPI = 72 / 0.0254 / 100, 200
_MARGIN_M, _CAPITAL_SHARE, _SLACK_M = 8, 0.72, 0.075


def page_of(draft):
    """The draft's pose on its page, and the page's size, in metres of building."""
    left, low, right, high = draft.structure.walls.bounds
    size_m = right - left + 2 * _MARGIN_M, high - low + 2 * _MARGIN_M
    return Pose(round(_MARGIN_M - left, 2), round(_MARGIN_M - low, 2)), np.array(size_m)


def write_pdf(path, *drafts, font="Helvetica", **options):
    """At 1:100, a page each. Gives the last draft's pose in the map."""
    canvas = Canvas(str(path), **options)
    for draft in drafts:
        on_page, size_m = page_of(draft)
        canvas.setPageSize(tuple(size_m * POINTS_PER_M))
        canvas.scale(POINTS_PER_M, POINTS_PER_M)
        canvas.translate(on_page.x, on_page.y)
        for mark in draft.marks:
            canvas.saveState()
            canvas.setFillGray(mark.grey / 255)
            canvas.setStrokeGray(mark.grey / 255)
            (_text_in_pdf if isinstance(mark, Text) else _lines_in_pdf)(canvas, mark, font)
            canvas.restoreState()
        canvas.showPage()
    canvas.save()
    return on_page


def _text_in_pdf(canvas, text, font):
    canvas.translate(text.middle.x, text.middle.y)
    canvas.rotate(math.degrees(text.middle.yaw))
    canvas.setFont(font, text.height_m / _CAPITAL_SHARE)
    canvas.drawCentredString(0, -text.height_m / 2, text.words)


def _lines_in_pdf(canvas, mark, _):
    outline = canvas.beginPath()
    for first, *rest in mark.lines:
        outline.moveTo(*first)
        for point in rest:
            outline.lineTo(*point)
    canvas.setLineWidth(mark.width_m)
    canvas.drawPath(outline, int(mark.width_m > 0), int(mark.width_m == 0), FILL_EVEN_ODD)


def write_dxf(path, draft, units=ezdxf.units.MM, per_m=1000, shift_m=(0, 0), layers=None):
    """`layers` names some roles' layers; all else is on one, which tells nothing."""
    document = ezdxf.new(units=units)
    space = document.modelspace()
    for mark in draft.marks:
        style = {"layer": (layers or {}).get(mark.role, "0"), "true_color": 0x010101 * mark.grey}
        if isinstance(mark, Text):
            turn, at = math.degrees(mark.middle.yaw), per_m * np.add(mark.middle[:2], shift_m)
            text = space.add_text(
                mark.words, height=per_m * mark.height_m, rotation=turn, dxfattribs=style
            )
            text.set_placement(at.tolist(), align=TextEntityAlignment.MIDDLE_CENTER)
            continue
        lines = [(per_m * (line + shift_m)).tolist() for line in mark.lines]
        if mark.width_m:
            weight = min(VALID_DXF_LINEWEIGHTS, key=lambda w, m=mark: abs(w - 1000 * m.width_m))
            for line in lines:
                space.add_lwpolyline(line, dxfattribs=style | {"lineweight": weight})
        else:
            hatch = space.add_hatch(dxfattribs=style)
            for line in lines:
                hatch.paths.add_polyline_path(line)
    document.saveas(path)
    return Pose(*shift_m)


def write_svg(path, draft):
    """At 1:100, in millimetres of paper."""
    on_page, (width_m, height_m) = page_of(draft)
    width, height = 10 * width_m, 10 * height_m
    size = f'width="{width}mm" height="{height}mm" viewBox="0 0 {width} {height}"'
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" {size}>']
    for mark in (mark for mark in draft.marks if not isinstance(mark, Text)):
        lines = (on_page.apply(line) * (10, -10) + (0, height) for line in mark.lines)
        course = "".join("M" + " ".join(f"{x:.2f},{y:.2f}" for x, y in line) for line in lines)
        grey = f"#{0x010101 * mark.grey:06x}"
        stroke = f'fill="none" stroke="{grey}" stroke-width="{10 * mark.width_m}"'
        paint = stroke if mark.width_m else f'fill="{grey}" fill-rule="evenodd"'
        parts.append(f'<path d="{course}" {paint}/>')
    path.write_text("\n".join([*parts, "</svg>"]))
    return on_page


def write_scan(path, pdf_path, draft, rng, dpi=SCAN_DPI):
    """The PDF, laid a little askew on a poor scanner."""
    grey = pypdfium2.PdfDocument(pdf_path)[0].render(dpi / 72, grayscale=True).to_numpy()
    skew, (rows, columns) = rng.normal(0, 0.015), grey.shape[:2]
    turn = cv2.getRotationMatrix2D((columns / 2, rows / 2), math.degrees(skew), 1)
    grey = cv2.warpAffine(grey, turn, (columns, rows), borderValue=255)
    cv2.imwrite(str(path), scanned(grey, 2.54 / dpi, rng))
    on_page, size_m = page_of(draft)
    middle = Pose(*size_m / 2)
    return middle @ Pose(yaw=skew) @ middle.inverse() @ on_page


def scores(draft, plan, draft_in_map):
    """Shares of the walls' length that is kept, of the doorways that are open, of the clutter's
    ink that is gone, of the outside and the rooms that are told apart, and of the wells that
    are no floor.
    """
    structure, to_plan = draft.structure, plan.plan_in_map.inverse() @ draft_in_map
    wall_distance_m = plan.wall_distance_m

    def clearance_m(xy):
        return plan.sample(wall_distance_m, to_plan.apply(xy))

    def on_floor(xy):
        return plan.sample(plan.floor, to_plan.apply(xy))

    walls = structure.walls
    faces = shapely.get_coordinates(walls.boundary.segmentize(0.05))
    open_doors = []
    wells = shapely.union_all([well.shape for well in structure.wells] or [shapely.Polygon()])
    # A lane through the wall, of 60% of the door's width. A lift's door leads to no floor.
    for gap in (
        gap for gap in structure.doors if gap.shape().distance(wells) > 0.2 or wells.is_empty
    ):
        steps = np.arange(gap.low - 0.2, gap.high + 0.2, 0.05)
        lane = gap.start.apply(np.stack([np.full_like(steps, gap.width_m / 2), steps], 1))
        open_doors.append(clearance_m(lane).min() > 0.3 * gap.width_m)

    on_page, size_m = page_of(draft)
    window = Window(on_page.inverse() @ Pose(*size_m / 2), tuple((size_m / 0.05).astype(int)), 0.05)
    rows, columns = (
        np.indices(window.size[::-1]) - (np.array(window.size[::-1]) - 1)[:, None, None] / 2
    )
    xy = window.middle.apply(0.05 * np.dstack([columns, -rows]))
    others = [
        m._replace(grey=0)
        for m in draft.marks
        if m.role not in ("wall", "window", "finish") and m.grey < 255
    ]
    clutter = xy[printed(others, window, np.random.default_rng(0)) < 200]
    clutter = clutter[~shapely.contains_xy(walls.union(wells).buffer(_SLACK_M), clutter)]
    sample, rooms = xy[::5, ::5].reshape(-1, 2), shapely.union_all(structure.floors)
    indoors = sample[shapely.contains_xy(rooms.difference(walls | wells).buffer(-0.15), sample)]
    outdoors = sample[~shapely.contains_xy(structure.outline.union(walls).buffer(0.35), sample)]
    in_wells = sample[shapely.contains_xy(wells, sample)]
    return {
        "wall kept": Share.among(clearance_m(faces) <= _SLACK_M),
        "doorways open": Share.among(open_doors),
        "clutter gone": Share.among(clearance_m(clutter) > 0),
        "rooms are floor": Share.among(on_floor(indoors)),
        "outside is not": Share.among(~on_floor(outdoors)),
        "wells are not": Share.among(clearance_m(in_wells) < 0.15),
    }
