format_version: 1
backbone: facebook/dinov2-small
backbone_layers:
- 2
layer_channels: 384
view_width: 280
view_height: 210
head: geometric
head_channels: 8
crop: fan
crop_m: 5.0
crop_px: 128
resnet_width: 64
cls_query: false
lenses_deg:
- 42.0
- 112.0
