"""Rewrites a graph to multiply in 8-bit integers, which a CPU does two to three times as fast as in float32.

The scales are fixed, and not taken from the batch, so that one sketch's numbers do not round another's.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, helper, numpy_helper

from sketchknitter.backends.tracing import add_constant, make_node, map_producers, replace_nodes

Ranges = Mapping[str, tuple[float, float]]  # the minimum and maximum input of linear layers, by their weight's name

# An x86 processor without VNNI adds pairs of products in 16 bits, which larger weights would overflow.
_MAX_WEIGHT = 63
_ONNXRUNTIME_DOMAIN = "com.microsoft"  # the domain of onnxruntime's own operators
_LAYOUT_OPERATORS = ("Reshape", "Flatten", "Transpose", "Gather", "Pad")  # operators that change no value


def quantize_products(model: ModelProto, ranges: Ranges) -> None:
    """Replace the product of each linear layer that is in `ranges` by one in integers."""
    rewriter = _Rewriter(model)
    for node in model.graph.node:
        weight = rewriter.get_weight_name(node)
        if weight in ranges:
            rewriter.add_product(node, weight, *ranges[weight])
        else:
            rewriter.nodes.append(node)
    replace_nodes(model.graph, rewriter.nodes)
    model.opset_import.append(helper.make_opsetid(_ONNXRUNTIME_DOMAIN, 1))


def quantize_weight(weight: np.ndarray, maximum: int) -> tuple[np.ndarray, np.ndarray]:
    """Return `weight` as int8 of at most `maximum`, and a scale for each output, which is the first axis."""
    peaks: np.ndarray = np.abs(weight).max(tuple(range(1, weight.ndim)), keepdims=True)
    scales = np.maximum(peaks, 1e-12) / maximum
    return np.round(weight / scales).astype(np.int8), scales.astype(np.float32)


class _Rewriter:
    """Gathers a graph's new `nodes`."""

    def __init__(self, model: ModelProto) -> None:
        self.graph = model.graph
        self.producers = map_producers(self.graph.node)
        self.weights = {weight.name: weight for weight in self.graph.initializer}
        self.operands: dict[str, list[str]] = {}  # by weight, since guidance in two passes uses each twice
        self.nodes: list[NodeProto] = []

    def get_weight_name(self, node: NodeProto) -> str:
        """Return the name of the node's second factor, or "" if it is no product."""
        if node.op_type not in ("MatMul", "Gemm"):
            return ""
        producer = self.producers.get(node.input[1])
        return producer.input[0] if producer and producer.op_type == "Transpose" else node.input[1]

    def add_product(self, node: NodeProto, weight: str, minimum: float, maximum: float) -> None:
        if weight not in self.operands:
            self.operands[weight] = self._add_operands(weight, minimum, maximum)
        integers, step, scales, zero = self.operands[weight]
        (result,), bias = node.output, node.input[2:]
        quantized = self._quantize_value(node.input[0], step, zero, f"{result}/bytes")
        inputs = [quantized, integers, step, scales, zero, "", *bias]
        self.nodes.append(make_node("MatMulIntegerToFloat", inputs, result, domain=_ONNXRUNTIME_DOMAIN))

    def _add_operands(self, weight: str, minimum: float, maximum: float) -> list[str]:
        """Add and return the product's constant operands. An input byte means `(byte - zero) * step`."""
        integers, scales = quantize_weight(numpy_helper.to_array(self.weights[weight]), _MAX_WEIGHT)
        step = (maximum - minimum) / 255
        zero = np.uint8(round(-minimum / step))
        values: dict[str, Any] = {"int8": integers.T, "step": np.float32(step), "scales": scales[:, 0], "zero": zero}
        return [add_constant(self.graph, f"{weight}/{name}", value) for name, value in values.items()]

    def _quantize_value(self, value: str, step: str, zero: str, result: str) -> str:
        """Quantize `value` into `result`, before any layout operators, which then copy a quarter as many bytes."""
        producer = self.producers.get(value)
        if producer is None or producer.op_type not in _LAYOUT_OPERATORS:
            self.nodes.append(make_node("QuantizeLinear", [value, step, zero], result))
            return result
        source = self._quantize_value(producer.input[0], step, zero, f"{result}/before")
        others = [producer.input[1], zero] if producer.op_type == "Pad" else producer.input[1:]
        self.nodes.append(make_node(producer.op_type, [source, *others], result))
        self.nodes[-1].attribute.extend(producer.attribute)
        return result
