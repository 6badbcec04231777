format_version: 2
backbone: facebook/dinov2-small
backbone_layers:
- 6
- 9
- 12
layer_channels: 384
adapter_rank: 0
int8: true
view_width: 280
view_height: 210
head: geometric
head_channels: 128
crop: fan
crop_m: 5.0
crop_px: 128
resnet_width: 64
cls_query: false
lenses_deg:
- 42.1
- 112.0
