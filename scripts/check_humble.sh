#!/bin/bash
# Runs the demo and the tests that need no ROS on Humble's Python 3.10, NumPy 1.21 and OpenCV 4.5,
# after checking that installing the package left those alone. Downloads gigabytes of torch.
# Usage: scripts/check_humble.sh WORK_DIR [PYTHON3.10]; without a Python, micromamba provides one.
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
work=$(realpath -m "$1")
python=${2:-$work/python/bin/python}

[ -x "$python" ] || micromamba create --yes --quiet --prefix "$work/python" -c conda-forge python=3.10
"$python" -m venv "$work/venv"
# shellcheck disable=SC1091
. "$work/venv/bin/activate"
pip install --quiet numpy==1.21.5 opencv-python-headless==4.5.4.60 torch==2.5.1 pytest reportlab shapely

robots_own() { pip list --format freeze | grep -E '^(numpy|opencv|torch)'; }
before=$(robots_own)
pip uninstall --quiet --yes discofloc_ros
pip install --quiet "${root}[standalone,plan]"
diff <(echo "$before") <(robots_own)

(cd "$work" && discofloc demo)
cd "$root" && pytest --ignore test/ros
