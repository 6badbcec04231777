"""The nodes' entry points. Imports come late, so that a missing package gets a clear message."""

from __future__ import annotations

import os
import signal
import sys
import threading
from typing import NoReturn

from discofloc_ros.core.errors import missing_package
from discofloc_ros.core.importing import import_for_good


def floc_node() -> None:
    _run("floc_node", "FlocNode")


def ray_table_node() -> None:
    _run("ray_table_node", "RayTableNode")


def _run(module: str, class_name: str) -> NoReturn:
    # Our own handler: KeyboardInterrupt could strike anywhere, in an import as in a callback.
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    try:
        import rclpy
        from rclpy.executors import SingleThreadedExecutor
        from rclpy.signals import SignalHandlerOptions

        node_class = getattr(import_for_good(f"discofloc_ros.ros.{module}"), class_name)
    except ImportError as error:
        sys.exit(f"{module}: {missing_package(error)}")

    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node, executor = node_class(), SingleThreadedExecutor()
    executor.add_node(node)
    node.start_if_automatic()
    while not stopping.is_set():
        with node.log.guard("executor"):
            executor.spin_once(timeout_sec=0.2)
    node.wind_down()
    # Only this frees the middleware's shared memory, which would outlast the process.
    executor.shutdown()
    node.destroy_node()
    rclpy.shutdown()
    # A thread inside torch cannot be interrupted, and would hold up or abort a normal exit.
    sys.stdout.flush()
    os._exit(0)
