"""The loop over the steps, which tracing cannot record."""

from collections.abc import Mapping

import numpy as np
from onnx import GraphProto, TensorProto, helper

from sketchknitter.backends.tracing import add_constant, describe_float_value, make_node


def wrap_in_loop(graph: GraphProto, counter: str, over: str, carried: Mapping[str, str]) -> None:
    """Turn the graph of one step into a loop. Its outputs are those of the last step.

    Args:
        graph: the step.
        counter: the input that becomes the step's number.
        over: the input that has an entry for each step.
        carried: inputs that take an output of the step before, with that output. They start as the first entry.
    """
    results = [output for output in graph.output if output.name not in carried.values()]
    inner_names = {result.name: f"step/{result.name}" for result in results}
    for node in graph.node:
        node.input[:] = [inner_names.get(name, name) for name in node.input]
        node.output[:] = [inner_names.get(name, name) for name in node.output]

    # A loop's body takes in all that it gave a step before, so it also takes the results, which it ignores.
    counter_info = helper.make_tensor_value_info(counter, TensorProto.INT64, [])
    condition = helper.make_tensor_value_info("condition", TensorProto.BOOL, [])
    next_condition = helper.make_tensor_value_info("next_condition", TensorProto.BOOL, [])
    body_inputs = [*carried, *(f"ignored/{name}" for name in inner_names)]
    body_outputs = [*carried.values(), *inner_names.values()]
    nodes = [*graph.node, make_node("Identity", [condition.name], next_condition.name)]
    body = helper.make_graph(
        nodes,
        "step",
        [counter_info, condition, *map(describe_float_value, body_inputs)],
        [next_condition, *map(describe_float_value, body_outputs)],
    )

    zero = add_constant(graph, "zero", np.int64(0))
    last_values = [*(f"last/{name}" for name in carried), *inner_names]
    nodes = [
        make_node("Shape", [over], "shape"),
        make_node("Gather", ["shape", zero], "count"),
        make_node("Gather", [over, zero], "first"),
        helper.make_node("Loop", ["count", "", *["first"] * len(body_inputs)], last_values, body=body),
    ]
    inputs = [value for value in graph.input if value.name != counter and value.name not in carried]
    graph.CopyFrom(helper.make_graph(nodes, graph.name, inputs, results, graph.initializer))
