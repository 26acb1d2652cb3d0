"""Changing a trained network's architecture while preserving its outputs."""

import copy
import math
from collections.abc import Sequence
from typing import Any

import torch

from sketchknitter.categories import normalize_category
from sketchknitter.models.layers import Stage
from sketchknitter.models.recognizer import RecognizabilityHead
from sketchknitter.models.unet import SketchUNet

_LABEL_TABLES = {"length_counts", "ranked_length_counts", "label_offsets.weight"}  # with a row for each label


def add_categories(unet: SketchUNet, names: list[str]) -> SketchUNet:
    """Return a copy with the unknown `names` appended as categories, each initialized from the null category."""
    known = {normalize_category(name) for name in unet.config.categories}
    categories = [*unet.config.categories, *(name for name in names if normalize_category(name) not in known)]
    rows = _compute_source_rows(unet.null_category, len(categories))
    state = unet.state_dict()
    state["category_in.weight"] = state["category_in.weight"][rows]
    label_rows = torch.cat([rows, torch.arange(unet.null_category + 1, len(unet.label_categories))])
    for key in state.keys() & _LABEL_TABLES:
        state[key] = state[key][label_rows]
    resized = SketchUNet.from_config(unet.config, categories=categories)
    resized.load_state_dict(state)
    return resized


def resize_head_categories(head: RecognizabilityHead, category_count: int) -> RecognizabilityHead:
    """Return a copy for `category_count` categories, with each new one initialized from the null category."""
    resized = copy.deepcopy(head)
    if head.config.sees_sketch:
        rows = _compute_source_rows(head.config.num_categories, category_count)
        resized.category_in = torch.nn.Embedding.from_pretrained(head.category_in.weight[rows].detach())
    resized.register_to_config(num_categories=category_count)
    return resized


def _compute_source_rows(old_count: int, new_count: int) -> torch.Tensor:
    """Return the source row (new_count + 1,) of each row of a category table whose last row is the null category."""
    return torch.arange(new_count + 1).clamp(max=old_count)


def set_neatness_input(unet: SketchUNet, neatness: bool) -> SketchUNet:
    """Return a copy with or without the traits input. A new input is initialized to zero."""
    result = _create_unet_like(unet, neatness=neatness)
    result.load_state_dict(unet.state_dict(), strict=False)
    return result


def add_quality_inputs(unet: SketchUNet, whole_categories: Sequence[str]) -> SketchUNet:
    """Return a `quality_tuned` copy that also has those whole-body labels. Each new label starts as its category."""
    whole_categories = list(dict.fromkeys([*unet.config.whole_categories, *whole_categories]))
    result = _create_unet_like(unet, neatness=True, quality_tuned=True, whole_categories=whole_categories)
    state = unet.state_dict()
    state.setdefault("ranked_length_counts", unet.length_counts)
    new_label_categories = result.label_categories[len(unet.label_categories) :]
    for key in state.keys() & _LABEL_TABLES:
        state[key] = torch.cat([state[key], state[key][new_label_categories]])
    result.load_state_dict(state, strict=False)
    return result


def remove_quality_inputs(unet: SketchUNet) -> SketchUNet:
    """Return a copy without label offsets, ranked lengths and whole-body labels."""
    result = _create_unet_like(unet, quality_tuned=False, whole_categories=())
    length_counts = unet.length_counts[: unet.null_category + 1]
    result.load_state_dict(unet.state_dict() | {"length_counts": length_counts}, strict=False)
    return result


def increase_depth(unet: SketchUNet, depths: Sequence[int]) -> SketchUNet:
    """Return a copy with `depths`. Each new block copies the preceding one, with its output projection zeroed."""
    old_depths, tidy_depth = unet.config.depths, unet.config.tidy_depth
    if len(old_depths) != len(depths) or any(old > new for old, new in zip(old_depths, depths, strict=True)):
        raise ValueError(f"depths must be at least {tuple(old_depths)} at each level, got {tuple(depths)}")
    if tidy_depth:
        tidy_depth = math.ceil(tidy_depth * depths[-1] / old_depths[-1])
    resized = _create_unet_like(unet, depths=depths, tidy_depth=tidy_depth)
    stage_prefixes = ("down.", "middle.", "up.")
    outside_stages = {name: tensor for name, tensor in unet.state_dict().items() if not name.startswith(stage_prefixes)}
    resized.load_state_dict(outside_stages, strict=False)
    for level, (old_depth, new_depth) in enumerate(zip(old_depths, depths, strict=True)):
        names = (f"down.{level}", f"up.{level}") if level < len(unet.down) else ("middle",)
        for name in names:
            _copy_stage(unet.get_submodule(name), resized.get_submodule(name), old_depth, new_depth)
    return resized


@torch.no_grad()
def _copy_stage(old: Stage, new: Stage, old_depth: int, new_depth: int) -> None:
    """Initialize the stage `new`, of `new_depth` blocks, from the stage `old`, of `old_depth` blocks."""
    block_size = len(old.layers) // old_depth
    sources: list[int] = []  # the old layer that each new one copies
    layer: Any
    for index, layer in enumerate(new.layers):
        block, offset = divmod(index, block_size)
        old_block = block * old_depth // new_depth
        source = old_block * block_size + offset
        layer.load_state_dict(old.layers[source].state_dict())
        if source in sources:
            layer.down.weight.zero_()
        sources.append(source)
    for new_parameter, old_parameter in zip(new.modulation.parameters(), old.modulation.parameters(), strict=True):
        by_layer = old_parameter.unflatten(0, (len(old.layers), -1))
        new_parameter.copy_(by_layer[sources].flatten(0, 1))


def _create_unet_like(unet: SketchUNet, **overrides: Any) -> SketchUNet:
    # `from_config` would reset any option that was passed positionally or registered after construction.
    options = {name: value for name, value in unet.config.items() if not name.startswith("_")}
    return SketchUNet(**(options | overrides))
