"""Draws a building with OpenGL, on a GPU or in software."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
import torch

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.geometry.camera import Camera, Mount
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.core.geometry.ray_casting import RayCaster
from discofloc_ros.learning.world import polygon
from discofloc_ros.learning.world.building import Building
from discofloc_ros.learning.world.lighting import LAMPS_PER_ROOM
from discofloc_ros.learning.world.mesh import GLOSS, Surface
from discofloc_ros.learning.world.textures import SIDE, Textures

MAX_SIDE_PX = 640
_NEAR_M, _FAR_M = 0.05, 60.0
# Alpha holds the kind of surface times this, plus the opacities of the panes before it.
_PER_SURFACE = 16
_UNDER_THE_FLOOR = np.diag([1, 1, -1, 1]).astype(np.float32)

_VERTEX_SHADER = """
#version 330
uniform mat4 plan_to_clip;
in vec3 in_position, in_normal, in_colour;
in vec4 in_finish;
in vec2 in_uv;
out vec3 position, normal;
out vec2 uv;
flat out vec3 colour;
flat out vec4 finish;
void main() {
    position = in_position; normal = in_normal; uv = in_uv; colour = in_colour; finish = in_finish;
    gl_Position = plan_to_clip * vec4(in_position, 1);
}
"""

# `finish` is the texture layer, the glow, the gloss and the kind of surface.
_FRAGMENT_SHADER = f"""
#version 330
uniform sampler2DArray textures;
uniform sampler3D shade;
uniform vec3 eye, ambient, low, high, lamps[{LAMPS_PER_ROOM}], colours[{LAMPS_PER_ROOM}];
uniform float reach;
uniform bool glass;
in vec3 position, normal;
in vec2 uv;
flat in vec3 colour;
flat in vec4 finish;
out vec4 radiance;
void main() {{
    vec3 to_eye = normalize(eye - position);
    // A sliver of a simplified mesh may have no normal.
    vec3 n = normalize((dot(normal, to_eye) < 0 ? -normal : normal) + 1e-6 * to_eye);
    vec3 mirrored = reflect(-to_eye, n);
    vec3 albedo = colour * texture(textures, vec3(uv.x, -uv.y, finish.x), -0.9).rgb;
    albedo *= albedo;
    vec4 open = texture(shade, (position + 0.13 * n - low) / (high - low));
    vec3 diffuse = ambient * open.a * (1 + 0.15 * n.x + 0.08 * n.y), shine = vec3(0);
    for (int i = 0; i < {LAMPS_PER_ROOM}; i++) {{
        vec3 to_lamp = lamps[i] - position;
        float squared = dot(to_lamp, to_lamp);
        vec3 arriving = colours[i] * open[i] / (1 + squared / (reach * reach));
        to_lamp *= inversesqrt(squared);
        diffuse += arriving * max(0.85 * dot(n, to_lamp) + 0.15, 0);
        shine += arriving * pow(max(dot(mirrored, to_lamp), 0), 40);
    }}
    vec3 lit = albedo * (diffuse + finish.y) + finish.z * shine;
    vec3 sheen = albedo * ambient * 0.6 + shine;
    radiance = glass ? vec4(sheen, finish.y) : vec4(lit, {_PER_SURFACE} * finish.w);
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
            (SIDE, SIDE, len(textures.layers)), 3, np.stack(textures.layers)
        )
        self._textures.build_mipmaps()
        self._textures.filter = gl.LINEAR_MIPMAP_NEAREST, gl.LINEAR
        self._textures.use(0)
        self._program["shade"] = 1
        size = MAX_SIDE_PX, MAX_SIDE_PX
        self._target = gl.framebuffer(gl.texture(size, 4, dtype="f4"), gl.depth_texture(size))
        self._resources: list[Any] = []

    def load(self, building: Building) -> None:
        while self._resources:
            self._resources.pop().release()
        self._building = building
        self._meshes = [
            {
                name: self._upload(getattr(room, name))
                for name in ("furniture", "shell", "floor", "glass")
            }
            for room in building.rooms
        ]
        self._shades = [self._upload_shade(room.light.shade) for room in building.rooms]
        opaque = building.plan.walls & ~building.layout.openings_mask("partition")
        self._sight = RayCaster(opaque, building.plan.resolution_m)

    def render(self, camera: Camera, mount: Mount, base_in_plan: Pose) -> Rendering:
        """What a lens without distortion sees."""
        camera_in_plan = base_in_plan @ mount.camera_in_base
        rooms = self._visible_rooms(camera, camera_in_plan)
        self._begin(camera, mount, camera_in_plan)
        self._draw(rooms, "furniture", "shell", "floor")
        self._draw_glass(rooms)
        rgba, viewport = self._read(camera), (0, 0, camera.width, camera.height)
        z = np.frombuffer(self._target.read(viewport, 1, -1, dtype="f4"), np.float32)
        depth_m = _NEAR_M * _FAR_M / (_FAR_M - z.reshape(rgba.shape[:2]) * (_FAR_M - _NEAR_M))
        surface = ((rgba[..., 3] + 0.5) / _PER_SURFACE).astype(np.uint8)
        glazed = rgba[..., 3] > _PER_SURFACE * surface + 0.01

        radiance, on_floor = np.ascontiguousarray(rgba[..., :3]), surface == Surface.FLOOR
        gloss = float(self._building.rooms[rooms[0]].floor[0, GLOSS])
        if on_floor.any() and gloss > 0.3:
            grazing = 0.1 + 0.9 * (1 - mount.z / np.hypot(depth_m, mount.z)) ** 4
            mirrored = self._reflection(camera, mount, camera_in_plan, rooms, in_floor=True)
            radiance += mirrored * (0.6 * gloss * grazing * on_floor)[..., None]
        if glazed.any():
            behind = camera_in_plan @ Pose(yaw=math.pi)
            mirrored = self._reflection(camera, mount, behind, rooms[:1], in_floor=False)
            radiance += mirrored * (np.float32(0.1) * glazed)[..., None]
        return Rendering(radiance, depth_m, surface)

    def _reflection(
        self, camera: Camera, mount: Mount, camera_in_plan: Pose, rooms: list[int], in_floor: bool
    ) -> np.ndarray:
        """A coarse picture of the bare rooms, at the camera's size; a floor smears it."""
        shrink = 5 if in_floor else 3
        small = camera.resized(max(16, camera.width // shrink), max(16, camera.height // shrink))
        self._begin(small, mount, camera_in_plan, in_floor)
        self._draw(rooms, *(["shell"] if in_floor else ["shell", "floor"]))
        picture = np.ascontiguousarray(self._read(small)[..., :3])
        if in_floor:
            picture = cv2.GaussianBlur(picture, (0, 0), 0.7, sigmaY=2.5)
        return cv2.resize(picture, (camera.width, camera.height))

    def _begin(
        self, camera: Camera, mount: Mount, camera_in_plan: Pose, in_floor: bool = False
    ) -> None:
        self._target.use()
        self._target.viewport = viewport = 0, 0, camera.width, camera.height
        self._target.depth_mask = True
        self._target.clear(viewport=viewport)
        self._gl.enable_only(self._gl.DEPTH_TEST)
        to_clip = _plan_to_clip(camera, mount, camera_in_plan)
        self._program["plan_to_clip"].write(
            (to_clip @ _UNDER_THE_FLOOR if in_floor else to_clip).T.tobytes()
        )
        self._program["eye"] = *camera_in_plan[:2], -mount.z if in_floor else mount.z
        self._program["glass"] = False

    def _draw(self, rooms: list[int], *names: str) -> None:
        for index in rooms:
            light = self._building.rooms[index].light
            for name in ("lamps", "colours", "ambient", "low", "high"):
                self._program[name].write(getattr(light, name).astype(np.float32).tobytes())
            self._program["reach"] = light.reach_m
            self._shades[index].use(1)
            for mesh in filter(None, (self._meshes[index][name] for name in names)):
                mesh.render()

    def _draw_glass(self, rooms: list[int]) -> None:
        gl, self._target.depth_mask = self._gl, False
        gl.enable(gl.BLEND)
        self._program["glass"] = True
        gl.blend_func = gl.SRC_ALPHA, gl.ONE_MINUS_SRC_ALPHA, gl.ONE, gl.ONE
        self._draw(rooms, "glass")

    def _read(self, camera: Camera) -> np.ndarray:
        content = self._target.read((0, 0, camera.width, camera.height), 4, dtype="f4")
        return np.frombuffer(content, np.float32).reshape(camera.height, camera.width, 4)

    def _upload(self, vertices: np.ndarray) -> Any:
        if len(vertices) == 0:
            return None
        buffer = self._gl.buffer(vertices.tobytes())
        names = "in_position", "in_normal", "in_uv", "in_colour", "in_finish"
        array = self._gl.vertex_array(self._program, [(buffer, "3f 3f 2f 3f 4f", *names)])
        self._resources += [buffer, array]
        return array

    def _upload_shade(self, shade: np.ndarray) -> Any:
        texture = self._gl.texture3d(shade.shape[2::-1], 4, shade.tobytes())
        texture.repeat_x = texture.repeat_y = texture.repeat_z = False
        self._resources.append(texture)
        return texture

    def _visible_rooms(self, camera: Camera, camera_in_plan: Pose) -> list[int]:
        """The rooms that a fan of sight lines crosses, nearest first."""
        half_angle = math.atan(camera.width / 2 / camera.fx) + 0.25
        angles = camera_in_plan.yaw + torch.linspace(-half_angle, half_angle, 120)
        origin = torch.tensor(camera_in_plan[:2])
        reach = self._sight.cast(origin, angles, _FAR_M).clamp(max=_FAR_M)[:, None, None] + 0.04
        ends = reach * torch.stack([angles.cos(), angles.sin()], 1)[:, None]
        offsets = (ends * torch.linspace(0, 1, 20)[:, None]).view(-1, 2).numpy()
        distances = {}
        for index, room in enumerate(self._building.layout.rooms):
            if (inside := polygon.contains(room.corners, offsets + camera_in_plan[:2])).any():
                distances[index] = np.abs(offsets[inside]).max(axis=1).min()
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
