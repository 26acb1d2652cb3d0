"""Deciding how each input is varied: as a learned category, or stroke for stroke."""

from typing import NamedTuple

from sketchknitter.categories import get_category_index
from sketchknitter.geometry import simplify_like_quickdraw
from sketchknitter.sampling.components import Components
from sketchknitter.sketch import InferredCategory, Sketch
from sketchknitter.variations.parts import simplify_strokes

# The classifier gives 16% of doodles of unlearned things a probability above 0.9, and 2% one above this.
_MIN_CATEGORY_PROB = 0.99


class VariationInput(NamedTuple):
    """A sketch to vary.

    Attributes:
        lines: `original`, simplified for the U-Net.
        category: that of the results.
        label: the U-Net's, or `None` to redraw `lines` stroke for stroke.
    """

    original: Sketch
    lines: Sketch
    category: str | None
    label: int | None


def prepare_input(
    components: Components, original: Sketch, lines: Sketch, requested: str | None, is_drafted: bool
) -> VariationInput:
    """Return the input for `original`, whose `lines` have one stroke each.

    Without a `requested` category or one of its own, a sketch's category is inferred, unless it `is_drafted`.
    """
    unet, simplified = components.unet, simplify_like_quickdraw(lines)
    name = category = requested or original.category
    if len(simplified.points) <= unet.codec.max_length:
        if category is None or isinstance(category, InferredCategory):
            name = None if is_drafted else _infer_category(components, simplified, category)
        if name and (index := get_category_index(name, unet.config.categories)) >= 0:
            return VariationInput(original, simplified, name, _select_label(components, simplified, index))
    return VariationInput(original, simplify_strokes(lines), category, None)


def _infer_category(components: Components, sketch: Sketch, hint: str | None) -> str | None:
    """Return the classifier's likeliest category if it is all but certain, or equals `hint`, such as a file name."""
    if (classifier := components.classifier) is None:
        return None
    probs, features = classifier.classify_sketches([sketch])
    prob, column = (probs[0] * classifier.predict_doodle_probs(features)).max(0)
    is_accepted = prob >= _MIN_CATEGORY_PROB or column == classifier.find_column(hint)
    return InferredCategory(classifier.config.categories[column]) if is_accepted else None


def _select_label(components: Components, sketch: Sketch, index: int) -> int:
    """Return the whole-body label of the category at `index` if it has one and `sketch` has a body, or else `index`."""
    classifier, whole_label = components.classifier, components.label_table.get_whole_labels().get(index)
    if whole_label is None or classifier is None or not classifier.config.quality:
        return index
    _, body = classifier.predict_quality([sketch], [classifier.find_column(components.unet.get_category_name(index))])
    return whole_label if body[0] >= 0.5 else index
