"""What `sketchknitter export` writes."""

from pathlib import Path

from sketchknitter.export.classifier import build_classifier_graph
from sketchknitter.export.sampler import build_sampler_graph
from sketchknitter.sampling.components import Components
from sketchknitter.utils.atomic import stage_file


def export_onnx(components: Components, path: Path, int8: bool = False) -> list[Path]:
    """Write the sampler, and beside it the classifier if there is one. Return the paths."""
    graphs = {path: build_sampler_graph(components, int8)}
    if components.classifier is not None:
        graphs[path.with_stem(f"{path.stem}-classifier")] = build_classifier_graph(components.classifier, int8)
    for file, graph in graphs.items():
        with stage_file(file) as temporary:
            temporary.write_bytes(graph.SerializeToString())
    return list(graphs)
