name: ROS

on: [push, pull_request]

jobs:
  test:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        distro: [humble, jazzy]
    container:
      image: ros:${{ matrix.distro }}
      # The tests pass images through shared memory.
      options: --shm-size=1g
    defaults:
      run:
        shell: bash
    env:
      ROS_AUTOMATIC_DISCOVERY_RANGE: LOCALHOST
    steps:
      - uses: actions/checkout@v4
        with:
          path: src/discofloc_ros
      - name: Install
        run: |
          apt-get update
          rosdep update --rosdistro "$ROS_DISTRO"
          rosdep install -y --from-paths src --ignore-src
          apt-get install -y python3-venv libegl1 libgl1-mesa-dri \
            "ros-$ROS_DISTRO-cv-bridge" "ros-$ROS_DISTRO-grid-map-msgs"
          python3 -m venv --system-site-packages /opt/venv
          /opt/venv/bin/pip install torch "setuptools<80" "./src/discofloc_ros[plan,train,test]"
          # The tests use the copy that colcon builds.
          /opt/venv/bin/pip uninstall -y discofloc_ros
      - name: Build and test
        run: |
          . "/opt/ros/$ROS_DISTRO/setup.bash"
          . /opt/venv/bin/activate
          python -m colcon build
          . install/setup.bash
          cd src/discofloc_ros
          python -c "import cv_bridge, launch_ros, tf2_ros"
          python -m pytest -p no:launch_testing -p no:launch_ros
