"""Generated buildings and drawings, and the training of every network."""
