"""The localizer's settings, defined once for the node, the command line and the manual."""

from __future__ import annotations

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class Settings(BaseModel):
    """What the `Localizer` takes."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    alpha1: float = Field(0.2, ge=0, le=100, description="Rotation noise from rotation")
    alpha2: float = Field(0.2, ge=0, le=100, description="Rotation noise from translation")
    alpha3: float = Field(0.2, ge=0, le=100, description="Translation noise from translation")
    alpha4: float = Field(0.2, ge=0, le=100, description="Translation noise from rotation")
    alpha5: float = Field(0.2, ge=0, le=100, description="Sideways noise, for the omni model only")
    robot_model_type: Literal[
        "nav2_amcl::DifferentialMotionModel", "nav2_amcl::OmniMotionModel"
    ] = Field("nav2_amcl::DifferentialMotionModel", description="Or nav2_amcl::OmniMotionModel")
    update_min_d: float = Field(
        0.25, ge=0, le=2, description="Metres along either odometry axis between updates"
    )
    update_min_a: float = Field(0.2, ge=0, le=3.2, description="Radians turned between updates")
    visual_odometry: bool = Field(
        False, description="Take the motion from the images alone, and ignore the wheels"
    )
    map_shows: Literal["auto", "walls", "furniture"] = Field(
        "auto", description="walls, as a drawn plan; furniture too, as a laser map; or auto"
    )
    use_parallax: bool = Field(True, description="Measure distances from tracked corners too")
    check_odometry: bool = Field(
        True, description="Hold the wheels against the images, and ignore images that show nothing"
    )
    rest_when_sure: bool = Field(
        True, description="While the pose is sure, run the networks at some updates only"
    )
    candidates: int = Field(
        100, ge=1, le=1000, description="The paper's X: places that the contrastive model compares"
    )
    disambiguation_weight: float = Field(
        0.5, ge=0, le=1, description="The paper's w: the DPM's weight; 0 turns it off"
    )


class CameraSettings(BaseModel):
    """How to read a camera from ROS messages, on topics or in a bag."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    base_height: float = Field(
        0.0, ge=0, le=3, description="Metres from the floor up to the base frame"
    )
    image_geometry: Literal["auto", "raw", "rectified"] = Field(
        "auto", description="raw, rectified, or auto: rectified if the topic is named image_rect*"
    )
    camera_calibration: str = Field(
        "", description="A camera_calibration YAML file to use in place of camera_info"
    )
    camera_mount: tuple[float, float, float, float, float, float] | None = Field(
        None,
        description="x, y, z, roll, pitch, yaw of the camera in the base frame, in place of TF",
    )


class MemorySettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    memory: str = Field("", description="The folder that remembers buildings; made if absent")
    learn: bool = Field(True, description="If false, the memory is used and left unchanged")


class ThreadSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    threads: int = Field(4, ge=1, le=256, description="The most CPU threads that may compute")


class ModelSettings(ThreadSettings):
    """Which networks run, and where."""

    model: str = Field("", description="A model folder, in place of the shipped model")
    backbone: str = Field(
        "", description="A local copy of the model's backbone, in place of the hub"
    )
    device: str = Field("auto", description="auto (CUDA where there is one), cpu, cuda or cuda:N")
    half_precision: bool = Field(False, description="On a GPU, run the backbone in float16")
    cuda_graphs: bool = Field(False, description="On a GPU, replay the networks as CUDA graphs")
