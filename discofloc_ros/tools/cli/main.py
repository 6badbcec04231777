"""The entry point: picks the command, and turns bad input into one message."""

from __future__ import annotations

import argparse
import io
import logging
import re
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from discofloc_ros.core.errors import InputError, missing_package
from discofloc_ros.core.importing import import_for_good

# Each is a module of this folder with `add_arguments` and `run`, imported only when it is used.
COMMANDS = {
    "demo": "localize a short generated drive that ships in the package",
    "plan": "turn an architect's drawing into a map",
    "localize": "write one pose per image of a recording",
    "check": "find what is wrong with a set-up, from one drive",
    "eval": "measure the accuracy on a recording that has true poses",
    "adapt": "teach a model one building, from a drive through it",
    "memory": "show what a memory holds",
    "table": "precompute a map's ray table",
    "bench": "time each stage on generated floors, beside the paper's plain method",
    "export": "write a model as ONNX, for ONNX Runtime and TensorRT",
    "bag": "convert a recording folder to a ROS 2 bag",
    "generate": "make a drive through a generated building",
    "train": "make a model from generated buildings",
}


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    if isinstance(sys.stdout, io.TextIOWrapper):  # A terminal may lack ² and °.
        sys.stdout.reconfigure(errors="replace")
    logging.basicConfig(format="discofloc: %(message)s")
    parser = argparse.ArgumentParser("discofloc", description="Localize from a camera and a plan.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    try:
        for name, summary in COMMANDS.items():
            command = commands.add_parser(name, help=summary, description=summary)
            if name in argv[:1]:
                module = import_for_good(f"discofloc_ros.tools.cli.{name}")
                module.add_arguments(command)
        arguments = parser.parse_args(_with_joined_negatives(argv))
        with _unwinding_when_terminated():
            module.run(arguments)
    except (InputError, OSError) as error:
        return _fail(str(error))
    except ImportError as error:
        return _fail(missing_package(error))
    except KeyboardInterrupt:
        return 130
    return 0


@contextmanager
def _unwinding_when_terminated() -> Iterator[None]:
    """By default these signals end Python on the spot, and leave half-written files behind."""
    # Under nohup, SIGHUP is ignored already.
    fatal = [s for s in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(s) == signal.SIG_DFL]

    def stop(number: int, _: object) -> None:
        for again in fatal:  # `timeout` sends two, and the second would cut the cleaning short.
            signal.signal(again, signal.SIG_IGN)
        sys.exit(128 + number)

    for number in fatal:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)


def _with_joined_negatives(argv: Sequence[str]) -> list[str]:
    """argparse would take the value in `--start -1,2,0` for an option."""
    joined: list[str] = []
    for word in argv:
        if joined and re.match(r"-[\d.]+,", word):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def _fail(message: str) -> int:
    print(f"discofloc: {message}", file=sys.stderr)
    return 1
