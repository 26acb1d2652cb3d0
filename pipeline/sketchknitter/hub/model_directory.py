"""Loading and saving model directories. Loading reads only JSON and safetensors, so it runs no code from them."""

import copy
import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

import diffusers.schedulers
import torch

from sketchknitter.hub.index import COMPONENT_NAMES, FORMAT_VERSION, INDEX_FILENAME, PIPELINE_CLASS_ENTRY, read_index
from sketchknitter.models.classifier import SketchClassifier
from sketchknitter.models.orderer import StrokeOrderer
from sketchknitter.models.recognizer import RecognizabilityHead
from sketchknitter.models.unet import SketchUNet
from sketchknitter.scheduler import SketchScheduler
from sketchknitter.utils.atomic import stage_files

_CLASSES = SketchUNet, SketchScheduler, SketchClassifier, RecognizabilityHead, StrokeOrderer
COMPONENT_CLASSES: dict[str, Any] = dict(zip(COMPONENT_NAMES, _CLASSES, strict=True))
_REQUIRED_COMPONENTS = ("unet", "scheduler")
_ABSENT_ENTRY = [None, None]  # the index entry of a missing component


def load_components(directory: Path, skip: Collection[str] = (), **model_options: Any) -> dict[str, Any]:
    """Return the components by name. The index selects which to load, but never which module to import."""
    index, components = read_index(directory, str(directory)), {}
    for name, cls in COMPONENT_CLASSES.items():
        entry = index.get(name, _ABSENT_ENTRY)
        if name in skip or (entry == _ABSENT_ENTRY and name not in _REQUIRED_COMPONENTS):
            continue
        if name == "scheduler" and isinstance(entry, list) and entry[:1] == ["diffusers"]:
            cls = _get_diffusers_scheduler_class(str(entry[-1]))
        components[name] = load_component(cls, directory / name, **model_options)
    return components


def _get_diffusers_scheduler_class(class_name: str) -> Any:
    cls = getattr(diffusers.schedulers, class_name, None) if class_name.endswith("Scheduler") else None
    if cls is None:
        raise ValueError(f"scheduler must be SketchScheduler or a diffusers scheduler, got {class_name}")
    return cls


def load_component(cls: Any, directory: Path, **model_options: Any) -> Any:
    """Return the scheduler or network in `directory`. Missing or unexpected weights raise ValueError."""
    if not (directory / cls.config_name).is_file():
        raise FileNotFoundError(f"{directory} is not a {cls.__name__}: it has no {cls.config_name}")
    try:
        if not issubclass(cls, torch.nn.Module):
            return cls.from_pretrained(directory)
        model, loading_info = cls.from_pretrained(directory, output_loading_info=True, **model_options)
    except (OSError, ValueError, TypeError, RuntimeError, AttributeError) as error:
        raise ValueError(f"{directory} is corrupt: {error}") from error
    if mismatched_keys := loading_info["missing_keys"] + loading_info["unexpected_keys"]:
        raise ValueError(f"{directory} is corrupt: {mismatched_keys[0]} does not match {cls.config_name}")
    return model


def save_components(components: dict[str, Any], directory: Path) -> None:
    """Write a directory for `load_components` and `DiffusionPipeline.from_pretrained(trust_remote_code=True)`."""
    index: dict[str, Any] = {"_class_name": PIPELINE_CLASS_ENTRY, "_format_version": FORMAT_VERSION}
    with stage_files(directory) as staging:
        (staging / "pipeline.py").write_text(f"from sketchknitter import {PIPELINE_CLASS_ENTRY[1]}\n")
        for name, component in components.items():
            index[name] = _ABSENT_ENTRY if component is None else _save_component(name, component, staging / name)
        (staging / INDEX_FILENAME).write_text(json.dumps(index, indent=2) + "\n")


def _save_component(name: str, component: Any, directory: Path) -> list[str]:
    """Write one component, and return its index entry: the module and class that diffusers' loader imports."""
    saved = _to_half_if_lossless(component) if isinstance(component, torch.nn.Module) else component
    saved.save_pretrained(directory)
    if name == "scheduler" and not isinstance(component, SketchScheduler):
        return ["diffusers", _get_diffusers_scheduler_class(type(component).__name__).__name__]
    cls = COMPONENT_CLASSES[name]
    (directory / f"sketch_{name}.py").write_text(f"from {cls.__module__} import {cls.__name__}\n")
    return [f"sketch_{name}", cls.__name__]


def require_plain_safetensors(safetensors: bool | None, variant: str | None) -> None:
    """Raise ValueError for diffusers' other weight formats: pickles and variants."""
    if safetensors is False:
        raise ValueError("use_safetensors and safe_serialization must not be False: loading a pickle can run code")
    if variant is not None:
        raise ValueError(f"variant must be None, got {variant!r}: pass dtype to select a precision")


def _to_half_if_lossless(model: torch.nn.Module) -> Any:
    """Return a float16 copy if that is lossless, as for weights loaded from float16, and otherwise `model`."""
    tensors = [tensor for tensor in model.state_dict().values() if tensor.is_floating_point()]
    return copy.deepcopy(model).half() if all(x.half().to(x.dtype).equal(x) for x in tensors) else model
