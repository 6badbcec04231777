"""Generated buildings, and pictures taken in them."""
