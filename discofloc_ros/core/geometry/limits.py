"""How large a map may be."""

from __future__ import annotations

from collections.abc import Sequence

from discofloc_ros.core.errors import InputError

MAX_PIXELS, MAX_SHEET_M2, MAX_FLOOR_M2 = 100_000_000, 1_000_000, 50_000
RESOLUTION_LIMITS_M = 0.002, 0.5
# A rough model of both nodes together, which gives the peak that docs/speed.md reports.
_BYTES_FIXED, _BYTES_PER_PIXEL, _BYTES_PER_M2 = 1.2e9, 40, 40_000


def refuse_large_sheet(shape: Sequence[int], resolution_m: float) -> None:
    """Needs no more than a picture's header."""
    low, high = RESOLUTION_LIMITS_M
    if not low <= resolution_m <= high:
        raise InputError(
            f"the resolution is {resolution_m:g}, not within {low} to {high} m per pixel"
        )
    pixels = shape[0] * shape[1]
    area_m2 = pixels * resolution_m**2
    if pixels > MAX_PIXELS:
        raise _refusal(f"has {pixels:,} pixels, more than {MAX_PIXELS:,}", pixels, area_m2)
    if area_m2 > MAX_SHEET_M2:
        raise _refusal(f"covers {area_m2:,.0f} m², more than {MAX_SHEET_M2:,}", pixels, area_m2)


def refuse_large_floor(pixels: int, area_m2: float) -> None:
    if area_m2 > MAX_FLOOR_M2:
        fault = f"has {area_m2:,.0f} m² of floor, more than {MAX_FLOOR_M2:,}"
        raise _refusal(fault, pixels, area_m2)


def _refusal(fault: str, pixels: int, area_m2: float) -> InputError:
    needed = _BYTES_FIXED + _BYTES_PER_PIXEL * pixels + _BYTES_PER_M2 * area_m2
    return InputError(
        f"the map {fault}, and would need about {needed / 1e9:,.1f} GB of memory: "
        "check its resolution, or crop it"
    )
