"""What can be wrong, in words that a user can act on. Each begins with its own short title."""

from __future__ import annotations

from enum import Enum


class Trouble(Enum):
    REPEATED = "the camera repeats one picture while the wheels turn: check its driver and cable"
    BLANK = "the images are dark or blank: check the lens, the exposure and the lights"
    NOISE = "the images are only noise: check the camera's cable, its gain and the lights"
    VIEW_CHANGED = (
        "the view changed all at once: the robot was carried, or something blocks the camera"
    )
    UNTRACKED = (
        "the images cannot be followed: turn more slowly, and keep the camera off bare walls"
    )
    PUSHED = (
        "the images move while the wheels do not: the robot is pushed or carried, or its "
        "odometry has stopped"
    )
    SLIPPING = "the wheels turn while the images do not move: they slip, or the robot is stuck"
    JUMPED = "odometry jumped between two images: its driver may have restarted"
    DISAGREEING = (
        "the wheels and the images disagree: check the camera's mount, and that the stamps of "
        "images and odometry come from one clock"
    )
    MISTIMED = (
        "the images' stamps are out of step with odometry's: give both one clock, and check "
        "use_sim_time"
    )
    SEARCHING = (
        "searching the whole map: drive the robot some 10 m by hand, or give an initial pose"
    )
    MISMATCH = (
        "the images do not fit the map here: check the initial pose, and that this is the right "
        "floor's map"
    )
    MIRRORED = "the images fit the mirror image of the map better: check that it is not flipped"
    AMBIGUOUS = "another place fits the images too: drive on, or give an initial pose"
    VAGUE = "the pose has become too uncertain: drive towards walls, or give an initial pose"
    SCALE = "the map and odometry differ in scale: check the map's resolution and the wheels' size"
