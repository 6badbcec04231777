image_width: 320
image_height: 240
camera_matrix:
  rows: 3
  cols: 3
  data: [190.6805748150736, 0.0, 159.5, 0.0, 190.6805748150736, 119.5, 0.0, 0.0, 1.0]
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [0.0, 0.0, 0.0, 0.0, 0.0]
