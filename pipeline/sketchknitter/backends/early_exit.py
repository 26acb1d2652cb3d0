"""The branch that skips the innermost layers on an early exit, which tracing cannot record."""

import re
from collections.abc import Sequence

from onnx import GraphProto, NodeProto, helper

from sketchknitter.backends.tracing import (
    describe_float_value,
    list_read_values,
    list_required_nodes,
    make_node,
    replace_nodes,
)

_EXIT = re.compile(r"/middle(_\d+)?/Where$")  # the node for the `torch.where` in the innermost `Stage`


def skip_layers_on_early_exit(graph: GraphProto) -> None:
    """Put the layers past the exit in an `If`. As traced, they all run, and their result is then dropped."""
    choices = [node.name for node in graph.node if _EXIT.search(node.name)]
    for name in choices:
        nodes = list(graph.node)
        index = [node.name for node in nodes].index(name)
        before, choice, after = nodes[:index], nodes[index], nodes[index + 1 :]
        exits, at_exit, past_exit = choice.input
        (result,) = choice.output

        read_elsewhere = [exits, at_exit, *(value for node in after for value in list_read_values(node))]
        shared = list_required_nodes([*read_elsewhere, *(output.name for output in graph.output)], before)
        shared_outputs = {node.output[0] for node in shared}
        skippable = [node for node in list_required_nodes([past_exit], before) if node.output[0] not in shared_outputs]

        all_exit = make_node("ReduceMin", [exits], f"{result}/all", keepdims=0)
        early = _make_branch([make_node("Identity", [at_exit], f"{result}/early")])
        late = _make_branch([*skippable, make_node("Identity", [past_exit], f"{result}/late")])
        branching = make_node("If", all_exit.output, result, then_branch=early, else_branch=late)
        replace_nodes(graph, [*shared, all_exit, branching, *after])


def _make_branch(nodes: Sequence[NodeProto]) -> GraphProto:
    (result,) = nodes[-1].output
    return helper.make_graph(nodes, result, [], [describe_float_value(result)])
