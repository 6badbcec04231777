"""The shape of a model: what a model folder's config says."""

from __future__ import annotations

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

FORMAT_VERSION = 2
PATCH_PX = 14


class ModelConfig(BaseModel):
    """`lenses_deg` are the narrowest and the widest view that the heads were trained on."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    format_version: int = FORMAT_VERSION
    backbone: str = "facebook/dinov2-small"
    backbone_layers: tuple[int, ...] = Field((6, 9, 12), min_length=1, max_length=24)
    layer_channels: int = Field(384, ge=1, le=2048)
    adapter_rank: int = Field(0, ge=0, le=256, description="0 leaves the backbone as it is")
    int8: bool = Field(False, description="The heads learnt from a backbone rounded to bytes")
    view_width: int = Field(280, gt=0, le=1400, multiple_of=PATCH_PX)
    view_height: int = Field(210, gt=0, le=1400, multiple_of=PATCH_PX)
    head: Literal["geometric", "paper"] = "geometric"
    head_channels: int = Field(128, gt=0, le=1024, multiple_of=8)
    crop: Literal["fan", "square"] = Field("fan", description="`fan` is a 360° range scan")
    crop_m: float = Field(5.0, gt=0, le=50, description="The side of a square crop, in metres")
    crop_px: int = Field(128, gt=0, le=512, multiple_of=32)
    resnet_width: int = Field(64, gt=0, le=128)
    cls_query: bool = Field(True, description="Let the CLS token ask what the patches show")
    lenses_deg: tuple[float, float] = (42.0, 112.0)

    @property
    def view_size(self) -> tuple[int, int]:
        return self.view_width, self.view_height

    @property
    def patch_grid(self) -> tuple[int, int]:
        """Rows and columns."""
        return self.view_height // PATCH_PX, self.view_width // PATCH_PX

    @property
    def token_channels(self) -> int:
        return self.layer_channels * len(self.backbone_layers)


PRESETS = {
    # The CLS token tells buildings apart, which lets a contrastive model learn them by heart.
    "default": ModelConfig(int8=True, cls_query=False),
    "adapters": ModelConfig(
        adapter_rank=32, view_width=224, view_height=168, head_channels=192, cls_query=False
    ),
    "paper": ModelConfig(
        backbone="depth-anything/Depth-Anything-V2-Small-hf",
        backbone_layers=(12,),
        view_width=644,
        view_height=364,
        head="paper",
        crop="square",
    ),
}
