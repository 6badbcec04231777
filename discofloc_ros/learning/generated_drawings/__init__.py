"""Generated architects' drawings, to train and to measure the wall finder."""
