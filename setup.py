# The metadata is here because a [project] table in pyproject.toml breaks colcon's build.
from glob import glob
from pathlib import Path

from setuptools import find_packages, setup

NAME = "discofloc_ros"
REQUIREMENTS = Path(__file__).with_name("requirements.txt").read_text().splitlines()

setup(
    name=NAME,
    version="0.1.0",
    description="Localizes a robot from one camera and a floor plan, with AMCL's interface.",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={NAME: ["data/*/*.*", "data/demo/images/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", glob("launch/*.py")),
        (f"share/{NAME}/config", glob("config/*")),
    ],
    install_requires=[line for line in REQUIREMENTS if not line.startswith("#")],
    # Only `standalone` may replace a robot's NumPy: 1.21.5 on Humble, which has Python 3.10, and
    # 1.26.4 on Jazzy. Later releases of what is capped here ask for a newer one, and so does every
    # ONNX Runtime that can run our models on Humble. There it is installed with --no-deps.
    extras_require={
        "standalone": [
            "numpy",
            "onnxruntime; python_version < '3.11'",
            "opencv-python-headless",
            "scipy",
            "torch",
        ],
        "train": [
            "moderngl",
            "shapely>=2,<2.3",
            "trimesh>=4.6",
            "trimesh<5; python_version < '3.11'",
        ],
        "plan": ["ezdxf>=1.1", "pypdfium2>=4.30", "resvg-py>=0.5"],
        "export": [
            "ml_dtypes<0.6",
            "onnx<1.25",
            "onnx<1.18; python_version < '3.11'",
            "onnxscript",
        ],
        "onnx": ["onnxruntime; python_version >= '3.11'"],
        "test": ["pytest>=7", "reportlab"],
    },
    entry_points={
        "console_scripts": [
            f"discofloc = {NAME}.tools.cli.main:main",
            f"floc_node = {NAME}.ros.main:floc_node",
            f"ray_table_node = {NAME}.ros.main:ray_table_node",
        ]
    },
)
