"""How the camera moves, by its wheels and by its images, and the depths that motion shows."""
