"""Writing ONNX graphs node by node, and checking them against the model they stand for.

torch's exporter takes about a second a model and embeds source paths, so exports would be slow
to make and would differ between machines.
"""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike, NDArray
from onnx import helper, numpy_helper

from faultlore_edge.core.graph import Graph
from faultlore_schemas.errors import FaultloreError

OPSET = 18
IR_VERSION = 9

Operand: TypeAlias = str | ArrayLike
"""The name of a tensor in the graph, or a constant to store in it."""


def onnx_type(dtype: DTypeLike) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


class GraphBuilder:
    def __init__(self, name: str, scope: str = "") -> None:
        """`scope` keeps a branch's names apart from those of the graph around it."""
        self._graph = helper.make_graph([], name, [], [])
        self._scope = scope

    def input(self, name: str, shape: Sequence[int | str], dtype: DTypeLike = np.float64) -> str:
        self._graph.input.append(helper.make_tensor_value_info(name, onnx_type(dtype), shape))
        return name

    def constant(self, value: ArrayLike, prefix: str = "c") -> str:
        name = f"{self._scope}{prefix}{len(self._graph.initializer)}"
        self._graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def op(self, kind: str, *operands: Operand, **attributes: Any) -> str:
        """Add one node and return the name of its output."""
        inputs = [x if isinstance(x, str) else self.constant(x) for x in operands]
        output = f"{self._scope}t{len(self._graph.node)}"
        self._graph.node.append(helper.make_node(kind, inputs, [output], **attributes))
        return output

    def branch(self, output: str) -> onnx.GraphProto:
        """This graph as one arm of an If node. It may read the tensors of the graph around it."""
        self._graph.output.append(helper.make_tensor_value_info(output, onnx_type(float), None))
        return self._graph

    def finish(self, outputs: Mapping[str, str], dtype: DTypeLike = np.float64) -> bytes:
        """The serialised model. `outputs` maps each public name to a tensor of the graph."""
        for name, tensor in outputs.items():
            self._graph.node.append(helper.make_node("Identity", [tensor], [name]))
            self._graph.output.append(helper.make_tensor_value_info(name, onnx_type(dtype), None))
        model = helper.make_model(
            self._graph,
            opset_imports=[helper.make_opsetid("", OPSET)],
            ir_version=IR_VERSION,
            producer_name="faultlore",
        )
        serialised: bytes = onnx.shape_inference.infer_shapes(model).SerializeToString()
        return serialised


def check_parity(
    name: str,
    model: bytes,
    inputs: Sequence[NDArray[Any]],
    expected: Sequence[NDArray[Any]],
    tolerance: float = 1e-3,
) -> Graph:
    """Load a model, and refuse it if its outputs are not those of the trained original."""
    graph = Graph(model)
    for got, wanted in zip(graph(*inputs), expected, strict=True):
        same_shape = got.shape == wanted.shape
        if not (same_shape and np.allclose(got, wanted, tolerance, tolerance, equal_nan=True)):
            raise FaultloreError(f"{name} differs from the trained model; nothing was written")
    return graph
