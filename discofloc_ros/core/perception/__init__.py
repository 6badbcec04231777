"""From an image to distances to the walls."""
