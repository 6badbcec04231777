"""Draws a building with OpenGL, on a GPU or in software."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
import torch

from discofloc_ros.errors import InputError
from discofloc_ros.geometry.camera import Camera, Mount
from discofloc_ros.geometry.pose import Pose
from discofloc_ros.geometry.ray_casting import RayCaster
from discofloc_ros.world.building import LAMPS_PER_ROOM, Building
from discofloc_ros.world.textures import SIDE, Textures

MAX_SIDE_PX = 640
_NEAR_M, _FAR_M = 0.05, 60.0

_VERTEX_SHADER = """
#version 330
uniform mat4 plan_to_clip;
in vec3 in_position, in_normal, in_colour, in_finish;
in vec2 in_uv;
out vec3 position;
out vec2 uv;
flat out vec3 normal, colour, finish;
void main() {
    position = in_position; normal = in_normal; uv = in_uv; colour = in_colour; finish = in_finish;
    gl_Position = plan_to_clip * vec4(in_position, 1);
}
"""

# `finish` is the texture layer, the glow and the kind of surface.
_FRAGMENT_SHADER = f"""
#version 330
uniform sampler2DArray textures;
uniform sampler2D shade;
uniform vec2 plan_size;
uniform vec3 eye, light_colour;
uniform vec4 lamps[{LAMPS_PER_ROOM}];
uniform float ambient, floor_gloss;
uniform bool glass;
in vec3 position;
in vec2 uv;
flat in vec3 normal, colour, finish;
out vec4 radiance;
void main() {{
    vec3 to_eye = normalize(eye - position);
    vec3 n = dot(normal, to_eye) < 0 ? -normal : normal;
    vec3 mirrored = reflect(-to_eye, n);
    vec2 at = glass ? mirrored.xz + mirrored.yz * 0.4 + 0.5 : uv;
    vec3 albedo = colour * texture(textures, vec3(at.x, -at.y, finish.x)).rgb;
    albedo *= albedo;
    float open = mix(texture(shade, position.xy / plan_size).r, 1, min(position.z * 1.4, 1));
    float diffuse = ambient * (1 + 0.2 * n.x + 0.1 * n.y), shine = 0;
    for (int i = 0; i < {LAMPS_PER_ROOM}; i++) {{
        vec3 to_lamp = lamps[i].xyz - position;
        float squared = dot(to_lamp, to_lamp), strength = lamps[i].w / (1 + 0.18 * squared);
        to_lamp *= inversesqrt(squared);
        diffuse += strength * max(0.85 * dot(n, to_lamp) + 0.15, 0);
        shine += lamps[i].w * pow(max(dot(mirrored, to_lamp), 0), 40);
    }}
    float gloss = position.z < 0.005 ? floor_gloss * 0.6 : 0.04;
    vec3 lit = light_colour * open * (albedo * diffuse + gloss * shine);
    radiance = glass ? vec4(albedo + 0.4, finish.y) : vec4(lit + albedo * finish.y, finish.z);
}}
"""


@dataclass(frozen=True)
class Rendering:
    """Linear RGB (height, width, 3); depth along the optical axis and `Surface` (height, width)."""

    radiance: np.ndarray
    depth_m: np.ndarray
    surface: np.ndarray


class Renderer:
    """Holds one OpenGL context, and one building at a time."""

    def __init__(self, textures: Textures) -> None:
        import moderngl  # Only training needs it.

        try:
            self._gl: Any = moderngl.create_standalone_context(backend="egl")  # type: ignore[arg-type]
        except Exception as error:  # glcontext raises no narrower type.
            raise InputError(
                f"OpenGL could not start ({error}): install libegl1, libgl1 and libgl1-mesa-dri"
            ) from error
        gl = self._gl
        self._program = gl.program(_VERTEX_SHADER, _FRAGMENT_SHADER)
        self._textures = gl.texture_array(
            (SIDE, SIDE, len(textures.layers)), 3, np.stack(textures.layers).tobytes()
        )
        self._textures.build_mipmaps()
        self._textures.use(0)
        self._program["shade"] = 1
        size = MAX_SIDE_PX, MAX_SIDE_PX
        self._target = gl.framebuffer(gl.texture(size, 4, dtype="f4"), gl.depth_texture(size))
        # Glass tints the colour, and leaves the kind of surface behind it as it is.
        gl.blend_func = gl.SRC_ALPHA, gl.ONE_MINUS_SRC_ALPHA, gl.ZERO, gl.ONE
        self._resources: list[Any] = []

    def load(self, building: Building) -> None:
        for resource in self._resources:
            resource.release()
        self._building, plan = building, building.plan
        shadow = cv2.GaussianBlur((plan.walls | building.footprints).astype(np.float32), (0, 0), 3)
        shade = self._gl.texture(shadow.shape[::-1], 1, (1 - 0.7 * shadow).tobytes(), dtype="f4")
        shade.use(1)
        self._resources = [shade]
        self._meshes = [
            [self._upload(mesh) for mesh in (room.shell, room.furniture, room.glass)]
            for room in building.rooms
        ]
        self._program["plan_size"] = tuple(np.array(shadow.shape[::-1]) * plan.resolution_m)
        self._program["floor_gloss"] = building.floor_gloss
        opaque = plan.walls.copy()
        for room in building.layout.rooms:
            for opening in room.openings:
                if opening.kind == "partition":
                    opaque[opening.footprint(building.layout.half_wall_m).pixels()] = False
        self._sight = RayCaster(opaque, plan.resolution_m)

    def render(self, camera: Camera, mount: Mount, base_in_plan: Pose) -> Rendering:
        """What a lens without distortion sees."""
        gl, viewport = self._gl, (0, 0, camera.width, camera.height)
        camera_in_plan = base_in_plan @ mount.camera_in_base
        self._target.use()
        self._target.viewport = viewport
        self._target.depth_mask = True
        self._target.clear(viewport=viewport)
        self._program["eye"] = camera_in_plan.x, camera_in_plan.y, mount.z
        self._program["plan_to_clip"].write(
            _plan_to_clip(camera, mount, camera_in_plan).T.tobytes()
        )
        rooms = self._visible_rooms(camera, camera_in_plan)
        gl.enable_only(gl.DEPTH_TEST)
        self._program["glass"] = False
        for index in rooms:
            room, (shell, furniture, _) = self._building.rooms[index], self._meshes[index]
            self._program["lamps"].write(room.lamps.astype(np.float32).tobytes())
            self._program["light_colour"] = tuple(room.light_colour)
            self._program["ambient"] = room.ambient
            for mesh in filter(None, (furniture, shell)):
                mesh.render()
        gl.enable(gl.BLEND)
        self._target.depth_mask = False
        self._program["glass"] = True
        for panes in filter(None, (self._meshes[index][2] for index in rooms)):
            panes.render()
        shape = camera.height, camera.width
        rgba = np.frombuffer(self._target.read(viewport, 4, dtype="f4"), np.float32)
        z = np.frombuffer(self._target.read(viewport, 1, -1, dtype="f4"), np.float32)
        rgba = rgba.reshape(*shape, 4)
        depth_m = _NEAR_M * _FAR_M / (_FAR_M - z.reshape(shape) * (_FAR_M - _NEAR_M))
        return Rendering(rgba[..., :3], depth_m, rgba[..., 3].round().astype(np.uint8))

    def _upload(self, vertices: np.ndarray) -> Any:
        if len(vertices) == 0:
            return None
        buffer = self._gl.buffer(vertices.tobytes())
        names = "in_position", "in_normal", "in_uv", "in_colour", "in_finish"
        array = self._gl.vertex_array(self._program, [(buffer, "3f 3f 2f 3f 3f", *names)])
        self._resources += [array, buffer]
        return array

    def _visible_rooms(self, camera: Camera, camera_in_plan: Pose) -> list[int]:
        """The rooms that a fan of sight lines crosses, nearest first."""
        half_angle = math.atan(camera.width / 2 / camera.fx) + 0.35
        angles = camera_in_plan.yaw + torch.linspace(-half_angle, half_angle, 200)
        origin = torch.tensor(camera_in_plan[:2])
        reach = self._sight.cast(origin, angles, _FAR_M).clamp(max=_FAR_M)[:, None, None]
        ends = reach * torch.stack([angles.cos(), angles.sin()], 1)[:, None]
        points = (origin + ends * torch.linspace(0, 1, 24)[:, None]).view(-1, 2).numpy()
        distances = {}
        for index, room in enumerate(self._building.layout.rooms):
            if ((room.bounds.low <= points) & (points <= room.bounds.high)).all(axis=1).any():
                nearest = np.clip(camera_in_plan[:2], room.bounds.low, room.bounds.high)
                distances[index] = math.dist(nearest, camera_in_plan[:2])
        return sorted(distances, key=distances.__getitem__)


def _plan_to_clip(camera: Camera, mount: Mount, camera_in_plan: Pose) -> np.ndarray:
    """(4, 4). Clip y points down, so that rows are read back from the top."""
    rotation = replace(mount, yaw=camera_in_plan.yaw).optical_in_base.T
    extrinsic = np.eye(4)
    extrinsic[:3] = np.c_[rotation, -rotation @ (camera_in_plan.x, camera_in_plan.y, mount.z)]
    depth_range = _FAR_M - _NEAR_M
    projection = [
        [2 * camera.fx / camera.width, 0, (2 * camera.cx + 1) / camera.width - 1, 0],
        [0, 2 * camera.fy / camera.height, (2 * camera.cy + 1) / camera.height - 1, 0],
        [0, 0, (_FAR_M + _NEAR_M) / depth_range, -2 * _FAR_M * _NEAR_M / depth_range],
        [0, 0, 1, 0],
    ]
    return (np.array(projection) @ extrinsic).astype(np.float32)
