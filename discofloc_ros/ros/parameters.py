"""Declares a settings class as ROS parameters, and reads it back."""

from __future__ import annotations

from typing import Any, Generic, TypeVar

from pydantic import BaseModel
from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.exceptions import ParameterException
from rclpy.node import Node
from rclpy.parameter import Parameter

from discofloc_ros.core.errors import InputError
from discofloc_ros.io.documents import reading

Schema = TypeVar("Schema", bound=BaseModel)


class Parameters(Generic[Schema]):
    """Types are left to the schema, so that `1` serves where `1.0` is meant."""

    def __init__(self, node: Node, schema: type[Schema]) -> None:
        self._schema = schema
        self._values: dict[str, Any] = {}
        self.in_use = False
        described = schema.model_json_schema()["properties"]
        self._names = set(described)
        for name, properties in described.items():
            default, descriptor = properties["default"], _descriptor(properties)
            try:
                self._values[name] = node.declare_parameter(name, default, descriptor).value
            except ParameterException:
                # Out of range. The node stays up, and `read` names the value until it is mended.
                self._values[name] = node._parameter_overrides[name].value
                node.declare_parameter(name, default, descriptor, ignore_override=True)
        node.add_on_set_parameters_callback(self._on_set)

    def read(self) -> Schema:
        with reading("parameter"):
            return self._schema.model_validate(self._values)

    def _on_set(self, parameters: list[Parameter]) -> SetParametersResult:
        changes = {p.name: p.value for p in parameters if p.name in self._names}
        try:
            if changes and self.in_use:
                raise InputError(
                    "parameters are read when the node is configured: clean it up first"
                )
            with reading("parameter"):
                self._schema.model_validate(changes)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self._values |= changes
        return SetParametersResult(successful=True)


def _descriptor(properties: dict[str, Any]) -> ParameterDescriptor:
    descriptor = ParameterDescriptor(description=properties["description"], dynamic_typing=True)
    if "maximum" in properties:
        low, high = properties.get("minimum", 0), properties["maximum"]
        if properties["type"] == "integer":
            descriptor.integer_range = [IntegerRange(from_value=low, to_value=high)]
        else:
            limits = FloatingPointRange(from_value=float(low), to_value=float(high))
            descriptor.floating_point_range = [limits]
    return descriptor
