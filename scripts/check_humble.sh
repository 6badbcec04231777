#!/bin/bash
# Runs the commands of docs/setup.md, from the venv to the extras, on a Python with Ubuntu 22.04's
# versions of what apt would install. It checks that they stay, then runs the demo and the tests
# that need no ROS. The first run downloads gigabytes of torch; WORK_DIR keeps them for the next.
# Usage: scripts/check_humble.sh WORK_DIR [PYTEST_ARGUMENT...]. It needs micromamba.
# TORCH=torch==2.5.1, in another WORK_DIR, starts with the version that a Jetson has.
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
work=$(realpath -m "$1")
shift
tools=(pip==22.0.2 setuptools==59.6.0)

[ -x "$work/system/bin/python3" ] ||
    micromamba create --yes --quiet --prefix "$work/system" -c conda-forge python=3.10 pip
export PATH=$work/system/bin:$PATH PIP_QUIET=1 PYTHONNOUSERSITE=1
unset PYTHONPATH
# Ubuntu's PyYAML is 5.4.1, which has no wheel.
pip install "${tools[@]}" wheel==0.37.1 packaging==21.3 pyparsing==2.4.7 numpy==1.21.5 scipy==1.8.0 \
    opencv-python-headless==4.5.4.60 pillow==9.0.1 PyYAML==6.0 pytest==6.2.5 \
    colcon-{core,ros,bash,output,python-setup-py,recursive-crawl,package-selection}

libraries() {
    python3 -c 'import cv2, numpy, scipy; [print(m.__version__, m.__file__) for m in (cv2, numpy, scipy)]'
}
before=$(libraries)

# Runs the commands under a heading, but for those that need apt or ROS.
follow() {
    local commands line
    commands=$(sed -n "/^## $1\$/,/^## /p" "$root/docs/setup.md" | sed -n '/^```bash/,/^```$/p' |
        grep -vE '^(```|sudo |rosdep |source /opt/ros/)')
    while read -r line <&3; do
        echo "\$ $line"
        set +u # colcon's setup.bash reads unset variables.
        eval "${line//\~\//\"\$work\"/}"
        set -u
        if [[ $line == source*/activate ]]; then
            # As a new venv on Ubuntu 22.04 is, whatever an earlier run left.
            pip install "${tools[@]}" ${TORCH:+"$TORCH"}
            pip uninstall --yes packaging discofloc_ros
        fi
    done 3<<<"$commands"
}

rm -rf "$work/workspace"
mkdir -p "$work/workspace/src/discofloc_ros"
cd "$work/workspace"
git -C "$root" ls-files --cached --others --exclude-standard -z |
    tar -C "$root" --null --ignore-failed-read -cT - | tar -xC src/discofloc_ros
follow "On a desktop with ROS 2"
follow "Optional parts"

diff <(echo "$before") <(libraries)
python -c 'import ezdxf, onnxruntime, onnxscript, pypdfium2, trimesh'
# `ros2 launch` runs under the system's Python, and the nodes under the venv's.
"$work/system/bin/python3" -c 'import discofloc_ros.ros.launching.parameter_file'
head -1 install/discofloc_ros/lib/discofloc_ros/floc_node | grep -F "$work/floc-venv/"
echo "colcon built the package, and these are unchanged:"
echo "$before"

pip install "pytest>=7" reportlab
[ $# -gt 0 ] || python -m discofloc_ros demo
cd src/discofloc_ros
DISCOFLOC_DATA=${DISCOFLOC_DATA:-$root/../shared/data} python -m pytest --ignore test/ros "$@"
