"""Localize a robot from one camera and a floor plan."""

import os

# OpenCV would print its own lines beside our one message about a damaged picture.
os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")
# NumPy's matrices here are small, and its idle threads would spin against torch's.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
