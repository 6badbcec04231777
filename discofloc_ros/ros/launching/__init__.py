"""The launch file's parts. `ros2 launch` runs under the system's Python: no torch, no pydantic."""

# The environment variable that names the folder for the nodes' `Notes`.
NOTES_FOLDER = "DISCOFLOC_NOTES"
