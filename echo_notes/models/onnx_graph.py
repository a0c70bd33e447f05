"""Writes an ONNX graph, with its weights streamed to a second file so that memory stays small."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

Floats = NDArray[np.float32]
Operand = str | NDArray[Any] | list[int]
"""The name of a value in the graph, or a constant."""

_RUNTIME_DOMAIN = "com.microsoft"
_RUNTIME_OPERATORS = "DynamicQuantizeMatMul", "MultiHeadAttention", "QuickGelu"
_PAGE_BYTES = 65_536


class Graph:
    """With `weight_bits`, products with weights are done in integers. With 0 they are floats."""

    def __init__(self, weights_file: BinaryIO, weight_bits: int) -> None:
        self._file, self._bits, self._numbers = weights_file, weight_bits, count()
        self.proto = helper.make_graph([], "graph", [], [])

    def input(self, name: str, *shape: int | str) -> str:
        self.proto.input.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))
        return name

    def output(self, name: str, value: str) -> None:
        self.proto.node.append(helper.make_node("Identity", [value], [name]))
        self.proto.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, None))

    def apply(self, operator: str, *operands: Operand, **attributes: Any) -> str:
        return self._node(operator, operands, 1, attributes)[0]

    def split(self, value: str, parts: int) -> list[str]:
        """Divide the last axis into equal parts."""
        return self._node("Split", [value], parts, {"axis": -1, "num_outputs": parts})

    def linear(self, value: str, weight: Floats, bias: Floats | None = None) -> str:
        """A dense layer. `weight` has a row for each output, as PyTorch stores it."""
        if not self._bits:
            product = self.apply("MatMul", value, weight.T)
            return product if bias is None else self.apply("Add", product, bias)
        scales = np.maximum(abs(weight).max(axis=1), 1e-12) / (2 ** (self._bits - 1) - 1)
        rounded = np.rint(weight / scales[:, None]).astype(np.int8)
        rest: list[Operand] = [] if bias is None else ["", bias]
        return self.apply("DynamicQuantizeMatMul", value, rounded.T, scales, *rest)

    def _node(
        self, operator: str, operands: Sequence[Operand], size: int, attributes: Mapping[str, Any]
    ) -> list[str]:
        inputs = [name if isinstance(name, str) else self._constant(name) for name in operands]
        outputs = [f"v{next(self._numbers)}" for _ in range(size)]
        domain = _RUNTIME_DOMAIN if operator in _RUNTIME_OPERATORS else None
        self.proto.node.append(
            helper.make_node(operator, inputs, outputs, domain=domain, **attributes)
        )
        return outputs

    def _constant(self, given: NDArray[Any] | list[int]) -> str:
        name = f"c{next(self._numbers)}"
        values = np.array(given, np.int64) if isinstance(given, list) else given
        if values.nbytes < _PAGE_BYTES:
            self.proto.initializer.append(numpy_helper.from_array(values, name))
            return name
        self._file.write(bytes(-self._file.tell() % _PAGE_BYTES))  # so that it can be mapped
        tensor = self.proto.initializer.add(name=name, dims=values.shape)
        tensor.data_type = helper.np_dtype_to_tensor_dtype(values.dtype)
        tensor.data_location = TensorProto.EXTERNAL
        place = {"offset": self._file.tell(), "length": values.nbytes}
        for key, value in ({"location": Path(self._file.name).name} | place).items():
            tensor.external_data.add(key=key, value=str(value))
        self._file.write(values.tobytes())
        return name


@contextmanager
def writing_graph(file: Path, weight_bits: int) -> Iterator[Graph]:
    with file.with_suffix(".weights").open("wb") as weights_file:
        yield (graph := Graph(weights_file, weight_bits))
    operators = [helper.make_opsetid("", 20), helper.make_opsetid(_RUNTIME_DOMAIN, 1)]
    onnx.save(helper.make_model(graph.proto, opset_imports=operators, ir_version=10), file)
