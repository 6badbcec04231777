import pytest

from discofloc_ros import open_map
from discofloc_ros.tools.cli.demo import DEMO


@pytest.fixture
def table():
    return open_map(DEMO / "plan.yaml")
