"""A record of arithmetic on tables of numbers. NumPy's own functions write it, so a formula needs no second copy.

Every value has a row for each patient. Truth is 1 or 0. Operations have ONNX's names, where it has them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

_UFUNCS = {
    np.add: "Add",
    np.subtract: "Sub",
    np.multiply: "Mul",
    np.divide: "Div",
    np.power: "Pow",
    np.minimum: "Min",
    np.maximum: "Max",
    np.negative: "Neg",
    np.absolute: "Abs",
    np.exp: "Exp",
    np.log: "Log",
    np.sqrt: "Sqrt",
    np.tanh: "Tanh",
    np.rint: "Round",
    np.isnan: "IsNaN",
    np.equal: "Equal",
    np.less: "Less",
    np.greater: "Greater",
    np.greater_equal: "GreaterOrEqual",
}


@dataclass(frozen=True)
class Node:
    """``operands`` are earlier nodes, by position. ``data`` is the operation's own: an array, trees or a name."""

    operation: str
    operands: tuple[int, ...] = ()
    data: Any = None


@dataclass
class Graph:
    nodes: list[Node] = field(default_factory=list)

    def add(self, operation: str, width: int, *operands: Any, data: Any = None) -> "Value":
        """An operand that is no Value is a constant: one number, or one for each column."""
        if not width:
            return Value(self, -1, 0)
        positions = tuple(self._position(operand) for operand in operands)
        self.nodes.append(Node(operation, positions, data))
        return Value(self, len(self.nodes) - 1, width)

    def _position(self, operand: Any) -> int:
        if isinstance(operand, Value):
            return operand.position
        constant = np.atleast_1d(np.asarray(operand, float))
        return self.add("Constant", len(constant), data=constant).position


class Value(NDArrayOperatorsMixin):
    """The result of one node, with ``width`` columns. Indexing picks columns."""

    def __init__(self, graph: Graph, position: int, width: int) -> None:
        self.graph = graph
        self.position = position
        self.width = width

    def _elementwise(self, operation: str, operands: Sequence[Any]) -> "Value":
        shapes = ((each.width,) if isinstance(each, Value) else np.shape(each) for each in operands)
        return self.graph.add(operation, np.broadcast_shapes(*shapes)[0], *operands)

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **options: Any) -> "Value":
        if ufunc not in _UFUNCS or method != "__call__" or options:
            return NotImplemented
        return self._elementwise(_UFUNCS[ufunc], operands)

    def __array_function__(self, function: Any, types: Any, operands: Any, options: Any) -> Any:
        if function is np.where:
            return self._elementwise("Where", operands)
        if function is np.clip:
            return np.minimum(np.maximum(operands[0], operands[1]), operands[2])
        if function is np.round:
            return np.rint(operands[0] * 10.0 ** operands[1]) / 10.0 ** operands[1]
        return NotImplemented

    def __getitem__(self, columns: Any) -> "Value":
        positions = np.atleast_1d(np.arange(self.width)[columns])
        return self.graph.add("Gather", len(positions), self, data=positions)

    def __matmul__(self, weights: Any) -> "Value":
        matrix = np.asarray(weights, float).reshape(self.width, -1)
        return self.graph.add("MatMul", matrix.shape[1], self, data=matrix)

    def sum(self) -> "Value":
        return self @ np.ones(self.width)

    def look_up(self, table: Any) -> "Value":
        """The entries of ``table`` at these whole numbers."""
        return self.graph.add("LookUp", self.width, self, data=np.asarray(table, float))


def join(values: Sequence[Value]) -> Value:
    """Columns side by side."""
    present = [value for value in values if value.width]
    return values[0].graph.add("Concat", sum(value.width for value in present), *present)
