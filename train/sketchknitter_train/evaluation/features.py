"""Feature extractors for evaluation. Every set of sketches is rasterized by the same renderer."""

import functools
import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from safetensors.torch import load_file, save_file
from torch import Tensor
from tqdm import tqdm

from sketchknitter import Sketch
from sketchknitter.categories import find_category_indices
from sketchknitter.hub.model_directory import load_component
from sketchknitter.models.classifier import SketchClassifier
from sketchknitter.models.pretrained import load_timm, to_timm_input
from sketchknitter.raster import rasterize_sketches
from sketchknitter.utils.atomic import stage_file
from sketchknitter.utils.cache import get_cache_directory
from sketchknitter.utils.hardware import has_fast_bfloat16, select_device

SCORER_DIRECTORY = Path(__file__).parent / "scorer"
_INCEPTION_MODEL = "inception_v3.tv_in1k"
_CACHE_VERSION = 1  # increment when the renderer or a feature extractor changes


class Scorer:
    """The classifier that scores samples. The pipeline never uses it."""

    def __init__(self, directory: Path = SCORER_DIRECTORY) -> None:
        self.model = load_component(SketchClassifier, directory).to(select_device())
        weights = b"".join(tensor.cpu().numpy().tobytes() for tensor in self.model.state_dict().values())
        self.name = "scorer-" + hashlib.sha256(weights).hexdigest()[:12]

    def extract_features(self, sketches: Sequence[Sketch]) -> Tensor:
        """Return the (sketches, features) inputs of the classifier's output layer."""
        return _extract_with_cache(self.name, sketches, lambda batch: self.model.classify_sketches(batch)[1], 1024)

    def compute_ranks(self, features: Tensor, names: Sequence[str]) -> Tensor:
        """Return the (sketches,) zero-based rank of each sketch's category in `names` among its predictions."""
        logits = self._compute_logits(features)
        return (logits > logits.gather(1, self._get_labels(names)[:, None])).sum(1)

    def is_top_prediction_in(self, features: Tensor, names: Sequence[str]) -> Tensor:
        """Return a (sketches,) mask of the sketches whose top prediction is any of the categories `names`."""
        return torch.isin(self._compute_logits(features).argmax(1), self._get_labels(names))

    @torch.no_grad()
    def _compute_logits(self, features: Tensor) -> Tensor:
        return self.model.output(features.to(self.model.device)).cpu()

    def _get_labels(self, names: Sequence[str]) -> Tensor:
        return torch.tensor(find_category_indices(names, self.model.config.categories))


@functools.cache
def load_inception() -> Any:
    model = load_timm(_INCEPTION_MODEL, "Inception metrics", num_classes=0)
    return model.to(select_device(), memory_format=torch.channels_last)


def extract_inception_features(sketches: Sequence[Sketch]) -> Tensor:
    """Return Inception-v3's (sketches, 2048) pooled features of 299-pixel images with 2-pixel black lines on white."""
    device = select_device()
    use_bf16 = has_fast_bfloat16(device)

    @torch.no_grad()
    def extract_batch(batch: Sequence[Sketch]) -> Tensor:
        model = load_inception()
        images = F.interpolate(rasterize_sketches(batch, 150), size=299, mode="bilinear")
        inputs = to_timm_input(images, model).to(device, memory_format=torch.channels_last)
        with torch.autocast(device.type, torch.bfloat16, enabled=use_bf16):
            return model(inputs).float().cpu()

    return _extract_with_cache(f"inception-{'bf16' if use_bf16 else 'fp32'}", sketches, extract_batch, 16)


def extract_pixel_features(sketches: Sequence[Sketch]) -> Tensor:
    """Return (sketches, 1024) flattened 32 by 32 images, after a Gaussian blur with a sigma of one pixel."""
    offsets = torch.arange(32.0)[:, None] - torch.arange(32.0)
    blur = torch.exp(-0.5 * offsets**2) / (2 * torch.pi) ** 0.5
    batches = [rasterize_sketches(sketches[start : start + 512], 32) for start in range(0, len(sketches), 512)]
    return (blur @ torch.cat(batches) @ blur).flatten(1)


def _extract_with_cache(
    name: str, sketches: Sequence[Sketch], extract: Callable[[Sequence[Sketch]], Tensor], batch_size: int
) -> Tensor:
    """Return `extract` of `sketches`, computed in batches and cached on disk by `name` and content hash."""
    digest = hashlib.sha256()
    for sketch in sketches:
        digest.update(len(sketch.lifts).to_bytes(8) + sketch.points.tobytes() + sketch.lifts.tobytes())
    path = get_cache_directory("features") / f"{name}-v{_CACHE_VERSION}-{digest.hexdigest()[:24]}.safetensors"
    if not path.exists():
        starts = tqdm(range(0, len(sketches), batch_size), desc=f"Features ({name})", delay=2, leave=False)
        features = torch.cat([extract(sketches[start : start + batch_size]) for start in starts])
        with stage_file(path) as temporary_path:
            save_file({"features": features}, temporary_path)
    return load_file(path)["features"]
