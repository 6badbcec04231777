"""What the robot remembers of a building, how it recalls it, and how it learns."""
