"""From a PyTorch module to an ONNX graph, and what the rewrites of such graphs share."""

import io
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import onnx
import torch
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper
from torch import Tensor, nn

_OPSET = 20


class ExampleInput(NamedTuple):
    """A tensor to trace with, and names for its first `axes`, which may then have any size."""

    example: Tensor
    axes: Sequence[str] = ()


def trace_module(module: nn.Module, inputs: Mapping[str, ExampleInput], outputs: Sequence[str]) -> ModelProto:
    """Return the graph of what `module` computes from such `inputs`. Its weights keep their names.

    This uses torch's older exporter, which takes 2 seconds where the newer one takes 16. A first drawing waits for it.
    """
    file = io.BytesIO()
    with warnings.catch_warnings(), torch.inference_mode(False), torch.no_grad(), torch.autocast("cpu", enabled=False):
        warnings.simplefilter("ignore")  # of that exporter's age, and of every Python branch
        torch.onnx.export(
            module.eval(),
            tuple(one.example.clone() for one in inputs.values()),
            file,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes={name: dict(enumerate(one.axes)) for name, one in inputs.items()},
            opset_version=_OPSET,
            do_constant_folding=False,
            dynamo=False,
        )
    model = onnx.load_from_string(file.getvalue())
    for output in model.graph.output:  # whose sizes the exporter only guesses
        for axis in output.type.tensor_type.shape.dim:
            axis.Clear()
    return model


def add_constant(graph: GraphProto, name: str, value: np.ndarray | np.generic) -> str:
    graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
    return name


def make_node(operator: str, inputs: Iterable[str], output: str, **attributes: object) -> NodeProto:
    return helper.make_node(operator, list(inputs), [output], **attributes)


def describe_float_value(name: str) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, None)


def map_producers(nodes: Iterable[NodeProto]) -> dict[str, NodeProto]:
    """Return the node that computes each value."""
    return {name: node for node in nodes for name in node.output}


def list_required_nodes(names: Iterable[str], nodes: Sequence[NodeProto]) -> list[NodeProto]:
    """Return, in order, the `nodes` that the values `names` depend on."""
    required_values, required_nodes = set(names), []
    for node in reversed(nodes):
        if required_values.intersection(node.output):
            required_nodes.append(node)
            required_values.update(list_read_values(node))
    return required_nodes[::-1]


def list_read_values(node: NodeProto) -> list[str]:
    """Return the node's inputs, and those of the nodes in its branches."""
    inner = [name for attribute in node.attribute for one in attribute.g.node for name in list_read_values(one)]
    return [*node.input, *inner]


def replace_nodes(graph: GraphProto, nodes: Sequence[NodeProto]) -> None:
    """Give the graph these nodes, without any node or weight that its outputs no longer need."""
    nodes = list_required_nodes([output.name for output in graph.output], nodes)
    read = {name for node in nodes for name in list_read_values(node)}
    weights = [weight for weight in graph.initializer if weight.name in read]
    graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, weights))
