"""Makes a graph's file smaller. The arithmetic stays in float32, to which the weights are restored as it loads."""

import numpy as np
from onnx import GraphProto, NodeProto, TensorProto, numpy_helper

from sketchknitter.backends.quantization import quantize_weight
from sketchknitter.backends.tracing import add_constant, make_node, replace_nodes


def compress_weights(graph: GraphProto, int8: bool) -> None:
    """Store matrices and kernels in 8-bit integers if asked to, or else in float16 where that loses nothing."""
    restoring: list[NodeProto] = []
    for weight in [one for one in graph.initializer if one.data_type == TensorProto.FLOAT and len(one.dims) > 1]:
        name, values = weight.name, numpy_helper.to_array(weight)
        if int8:
            integers, scales = quantize_weight(values, 127)
            stored = add_constant(graph, f"{name}/int8", integers)
            factors = [f"{name}/float", add_constant(graph, f"{name}/scales", scales)]
            restoring.append(make_node("Cast", [stored], factors[0], to=TensorProto.FLOAT))
            restoring.append(make_node("Mul", factors, name))
        elif np.array_equal(values.astype(np.float16), values):
            stored = add_constant(graph, f"{name}/half", values.astype(np.float16))
            restoring.append(make_node("Cast", [stored], name, to=TensorProto.FLOAT))
        else:
            continue
        graph.initializer.remove(weight)
    replace_nodes(graph, [*restoring, *graph.node])
