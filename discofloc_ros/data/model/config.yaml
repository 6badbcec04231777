format_version: 1
backbone: facebook/dinov2-small
backbone_layers:
- 6
- 9
- 12
layer_channels: 384
view_width: 280
view_height: 210
head: geometric
head_channels: 128
crop_m: 5.0
crop_px: 64
resnet_width: 16
