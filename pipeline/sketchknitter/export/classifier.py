"""The classifier as a graph, with its renderer: from one sketch's points to the probabilities of the categories."""

import copy
import json

import torch
from onnx import ModelProto, helper
from torch import Tensor, nn

from sketchknitter.backends.tracing import ExampleInput, trace_module
from sketchknitter.export.runner import METADATA_KEY
from sketchknitter.export.storage import compress_weights
from sketchknitter.models.classifier import SketchClassifier
from sketchknitter.raster import rasterize_points


class _RecognitionModule(nn.Module):
    def __init__(self, classifier: SketchClassifier) -> None:
        super().__init__()
        self.classifier = copy.deepcopy(classifier).to("cpu", torch.float32)

    def forward(self, points: Tensor) -> Tensor:
        """Return each category's probability for `points` (n, 3) of x, y and pen. The last point ends a stroke."""
        xy = points[:, :2]
        minimum, maximum = xy.amin(0), xy.amax(0)
        fitted = (xy - (minimum + maximum) / 2) / (maximum - minimum).amax().clamp(min=1e-12)
        lifts = torch.cat([points[:-1, 2] > 0, torch.tensor([True])])
        sketch_index = torch.zeros_like(lifts, dtype=torch.long)
        image = rasterize_points(fitted, lifts, sketch_index, self.classifier.config.image_size)
        logits, features = self.classifier(image)
        return logits.softmax(1)[0] * self.classifier.predict_doodle_probs(features)


def build_classifier_graph(classifier: SketchClassifier, int8: bool) -> ModelProto:
    example = ExampleInput(torch.tensor([[0.0, 0, -1], [2, 1, 1], [1, 3, -1], [0, 2, 1]]), ["points"])
    model = trace_module(_RecognitionModule(classifier), {"points": example}, ["probabilities"])
    compress_weights(model.graph, int8)
    helper.set_model_props(model, {METADATA_KEY: json.dumps({"categories": list(classifier.config.categories)})})
    return model
