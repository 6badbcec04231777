"""The nodes' parameters, beyond those that they share with the command line."""

from __future__ import annotations

from pydantic import ConfigDict, Field, field_validator

from discofloc_ros.core.settings import (
    CameraSettings,
    MemorySettings,
    ModelSettings,
    Settings,
    ThreadSettings,
)
from discofloc_ros.io.messages.transforms import frame_name


class SharedSettings(ThreadSettings):
    """Of both nodes."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    autostart: bool = Field(
        True, description="Become active unasked; false under a lifecycle manager"
    )
    global_frame_id: str = Field("map", description="The map's frame")
    map_topic: str = Field("map", min_length=1, description="The OccupancyGrid topic")
    first_map_only: bool = Field(False, description="Ignore every map after the first")

    @field_validator("global_frame_id", "odom_frame_id", "base_frame_id", check_fields=False)
    @classmethod
    def _is_a_frame(cls, name: str) -> str:
        if not frame_name(name):
            raise ValueError("must name a frame")
        return frame_name(name)


class RayTableSettings(SharedSettings):
    map: str = Field("", description="A map YAML file to publish; if empty, the map topic is read")


class FlocSettings(Settings, CameraSettings, MemorySettings, ModelSettings, SharedSettings):
    odom_frame_id: str = Field("odom", description="The odometry frame")
    base_frame_id: str = Field("base_footprint", description="The frame whose pose is published")
    use_odometry: bool = Field(
        True, description="If false, each image stands alone: no TF, and never localized"
    )
    tf_broadcast: bool = Field(True, description="Publish map to odom while localized")
    transform_tolerance: float = Field(
        1.0, ge=0, le=60, description="Seconds by which map to odom is post-dated"
    )
    image_timeout: float = Field(
        3.0,
        gt=0,
        le=600,
        description="Seconds without a processed image after which TF stops, unless parked",
    )
    set_initial_pose: bool = Field(False, description="Start from initial_pose")
    initial_x: float = Field(0.0, alias="initial_pose.x", description="Metres in the map")
    initial_y: float = Field(0.0, alias="initial_pose.y", description="Metres in the map")
    initial_yaw: float = Field(0.0, alias="initial_pose.yaw", description="Radians in the map")
    always_reset_initial_pose: bool = Field(
        False, description="Forget the last pose when the node is deactivated or restarted"
    )
    use_memory: bool = Field(True, description="Remember the building, and wake up localized")
    save_pose_rate: float = Field(
        0.5, le=100, description="How often per second the pose is saved; 0 or less for never"
    )

    @field_validator("image_geometry", mode="before")
    @classmethod
    def _in_any_case(cls, word: object) -> str:
        return str(word).lower()
