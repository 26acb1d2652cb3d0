"""Category inference for damaged or unfinished sketches."""

from collections.abc import Sequence
from itertools import batched

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from sketchknitter.categories import build_category_index, get_category_index, normalize_category
from sketchknitter.editing.config import PAGE
from sketchknitter.editing.prepare import Edit
from sketchknitter.editing.trained import build_guided_batch
from sketchknitter.models.unet import SketchUNet
from sketchknitter.sampling.components import Components
from sketchknitter.sampling.loop import denoise
from sketchknitter.sampling.plan import PlanStep, SamplingPlan
from sketchknitter.sketch import InferredCategory, Sketch

_BATCH_SIZE = 512
_CLASSIFIER_WEIGHT = 0.3  # exponent for each image that the classifier scores; the U-Net has the remainder
_MIN_RELATIVE_PROB = 0.4  # of a candidate category, as a fraction of the highest probability
_MAX_CATEGORIES = 3


def get_sketch_label(unet: SketchUNet, sketch: Sketch) -> int:
    """Return the label of `sketch.category`, or the null label if it is unset, inferred or unknown to `unet`."""
    if not isinstance(sketch.category, str) or isinstance(sketch.category, InferredCategory):
        return unet.null_category
    return get_label(unet, sketch.category)


def get_sketch_category(unet: SketchUNet, sketch: Sketch) -> str | None:
    """Return the sketch's own category if `unet` knows it or the sketch came from a template, and otherwise None."""
    return sketch.category if sketch.from_template else unet.get_category_name(get_sketch_label(unet, sketch))


def get_label(unet: SketchUNet, category: str | None) -> int:
    return get_category_index(category or "", unet.config.categories, unet.null_category)


def infer_labels(
    components: Components, edits: Sequence[Edit], labels: Sequence[int]
) -> tuple[list[Edit], list[list[int]]]:
    """Return `edits` with what was inferred, and their candidates: the entry in `labels`, or the likeliest if null.

    A non-doodle and an unlearned thing keep the null label, as do all if no model can infer one.
    """
    is_null = [label == components.unet.null_category for label in labels]
    edits = [edit.evolve(category_prob=float(not null)) for edit, null in zip(edits, is_null, strict=True)]
    candidates = [[label] for label in labels]
    unlabeled = []
    for index, edit in enumerate(edits):
        if is_null[index] and edit.lines.lifts.sum() > PAGE.max_doodle_lines:
            edits[index] = edit.evolve(is_doodle=False)
        elif is_null[index] and not edit.is_unlearned:
            unlabeled.append(index)
    if not unlabeled:
        return edits, candidates
    probs, doodle_probs = predict_category_probs(components, [edits[index].get_inference_edit() for index in unlabeled])
    for index, row, doodle_prob in zip(unlabeled, probs, doodle_probs, strict=True):
        if doodle_prob <= PAGE.min_doodle_prob:
            edits[index] = edits[index].evolve(is_doodle=False)
        elif row.any():
            top = row.topk(min(_MAX_CATEGORIES if edits[index].varies_category else 1, len(row)))
            candidates[index] = top.indices[top.values >= _MIN_RELATIVE_PROB * top.values[0]].tolist()
            edits[index] = edits[index].evolve(category_prob=float(top.values[0]))
    return edits, candidates


def predict_category_probs(components: Components, edits: Sequence[Edit]) -> tuple[Tensor, Tensor]:
    """Return category probabilities (edits, categories), conditional on a doodle, and doodle probabilities (edits,).

    The category probabilities are zero if no component can infer a category.
    """
    outputs = [_combine_probs(components, batch) for batch in batched(edits, _BATCH_SIZE)]
    probs, doodle_probs = zip(*outputs, strict=True)
    return torch.cat(probs), torch.cat(doodle_probs)


def _combine_probs(components: Components, edits: Sequence[Edit]) -> tuple[Tensor, Tensor]:
    """Combine the U-Net's prediction for each input with the classifier's for the input and a one-step repair."""
    config = components.unet.config
    sketches = [edit.input_lines for edit in edits]
    if not (config.categories and config.editing):
        return _run_classifier(components, sketches)
    unet_probs, repairs = _run_unet_once(components, edits)
    if edits[0].classifies_mean:
        sketches += [edit.result(rows, None) for edit, rows in zip(edits, repairs, strict=True)]
    image_probs, doodle_probs = _run_classifier(components, sketches)
    image_probs = image_probs.view(-1, *unet_probs.shape)  # (images per edit, edits, categories)
    classifier_probs = image_probs.prod(0)
    combined = unet_probs ** (1 - _CLASSIFIER_WEIGHT * len(image_probs)) * classifier_probs**_CLASSIFIER_WEIGHT

    # Categories unknown to the classifier keep the U-Net's probabilities. The others divide the remainder.
    is_known = classifier_probs > 0
    known_mass = (unet_probs * is_known).sum(1, keepdim=True)
    probs = torch.where(is_known, combined * known_mass / combined.sum(1, keepdim=True), unet_probs)
    # The classifier may reject a fine-tuned category as a non-doodle.
    return probs, doodle_probs.view(-1, len(edits)).mean(0).maximum((unet_probs * ~is_known).sum(1))


def _run_unet_once(components: Components, edits: Sequence[Edit]) -> tuple[Tensor, list[np.ndarray]]:
    """Return the U-Net's category probabilities (edits, categories) and each edit's mean repair rows, from one pass."""
    unet = components.unet
    streams = [np.random.default_rng(0) for _ in edits]  # a drawing's category does not depend on the seed
    batch = build_guided_batch(components, edits, [unet.null_category] * len(edits), streams)
    denoise(batch, SamplingPlan([PlanStep(components.scheduler.config.num_train_timesteps - 1, edits[0].task, 1.0)]))
    return unet.compute_category_logits(batch.summary).cpu().double().softmax(1), batch.get_rows()


def _run_classifier(components: Components, sketches: Sequence[Sketch]) -> tuple[Tensor, Tensor]:
    """Return probabilities (sketches, U-Net categories), 0 only for unknown categories, and doodle probabilities."""
    names, classifier = components.unet.config.categories, components.classifier
    if classifier is None:
        return torch.zeros(len(sketches), len(names)), torch.ones(len(sketches))
    probs, features = classifier.classify_sketches(sketches)
    probs = F.pad(probs.double().clamp(min=1e-12), (0, 1))  # column -1 stands for every unknown category
    columns = build_category_index(tuple(classifier.config.categories))
    probs = probs[:, [columns.get(normalize_category(name), -1) for name in names]]
    return probs, classifier.predict_doodle_probs(features)
