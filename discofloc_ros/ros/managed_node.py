"""The lifecycle that both nodes share."""

from __future__ import annotations

import logging
from collections.abc import Callable
from functools import partial
from typing import Any, Generic, TypeVar

from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn

from discofloc_ros.core.errors import InputError
from discofloc_ros.ros.bond import Bond
from discofloc_ros.ros.endpoints import Endpoints
from discofloc_ros.ros.log import Log
from discofloc_ros.ros.node_settings import SharedSettings
from discofloc_ros.ros.notes import Notes
from discofloc_ros.ros.parameters import Parameters

Schema = TypeVar("Schema", bound=SharedSettings)


class ManagedNode(LifecycleNode, Generic[Schema]):
    """Subclasses fill in `set_up`, `start`, `stop` and `tear_down`.

    What they open on `while_configured` or `while_active` is closed for them.
    """

    def __init__(self, name: str, schema: type[Schema]) -> None:
        super().__init__(name)
        self.log = Log(self.get_logger())
        logging.getLogger("discofloc_ros").addHandler(self.log)
        self.while_configured = Endpoints(self, self.log)
        self.while_active = Endpoints(self, self.log)
        self.is_active = False
        self._settings = Parameters(self, schema)
        self._bond = Bond(self, self.log)
        self.notes = Notes(name)
        service = self._service_change_state
        service.callback = partial(self._on_change_state, service.callback)

    def set_up(self, settings: Schema) -> None: ...

    def start(self) -> None: ...

    def stop(self) -> None: ...

    def tear_down(self) -> None: ...

    def start_if_automatic(self) -> None:
        with self.log.guard("autostart"):
            configured = self._settings.read().autostart and self.trigger_configure()
            if configured == TransitionCallbackReturn.SUCCESS:
                self.trigger_activate()

    def wind_down(self) -> None:
        """From any state."""
        self._deactivate()
        self._clean_up()

    def destroy_node(self) -> None:
        super().destroy_node()
        self._state_machine.destroy_when_not_in_use()  # rclpy forgets it, and it holds the node.

    def on_configure(self, state: Any) -> Any:
        return self._attempt("configure", self._configure, undo=self._clean_up)

    def on_activate(self, state: Any) -> Any:
        return self._attempt("activate", self._activate, undo=self._deactivate)

    def on_deactivate(self, state: Any) -> Any:
        return self._attempt("deactivate", self._deactivate)

    def on_cleanup(self, state: Any) -> Any:
        return self._attempt("clean up", self._clean_up)

    def on_shutdown(self, state: Any) -> Any:
        return self._attempt("shut down", self.wind_down)

    def _on_change_state(self, change: Callable[[Any, Any], Any], request: Any, reply: Any) -> Any:
        """Humble's and Jazzy's rclpy raise for an invalid transition, and never reply."""
        wanted, machine = request.transition, self._state_machine
        allowed = {number: label for number, label, *_ in machine.available_transitions}
        if wanted.label in allowed.values() if wanted.label else wanted.id in allowed:
            return change(request, reply)
        self.log.warn(
            f"transition {wanted.label or wanted.id} is not possible while "
            f"{machine.current_state[1]}. Under a lifecycle manager, set autostart to false"
        )
        reply.success = False
        return reply

    def _configure(self) -> None:
        self.set_up(self._settings.read())
        self._settings.in_use = True

    def _activate(self) -> None:
        self.is_active = True
        self.start()
        self._bond.form()

    def _deactivate(self) -> None:
        if self.is_active:
            self.is_active = False
            self.stop()
            self.while_active.close()
            self._bond.dissolve()

    def _clean_up(self) -> None:
        if self._settings.in_use:
            self.tear_down()
        self._settings.in_use = False
        self.while_configured.close()

    def _attempt(
        self, verb: str, step: Callable[[], None], undo: Callable[[], None] | None = None
    ) -> Any:
        """rclpy would swallow an exception without a word."""
        try:
            step()
        except Exception as error:
            self.log.error(
                f"cannot {verb}: {error if isinstance(error, InputError) else repr(error)}"
            )
            if undo is not None:
                undo()
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS
