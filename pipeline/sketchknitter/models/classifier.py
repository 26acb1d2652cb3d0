"""A small residual CNN that classifies rasterized sketches."""

from collections.abc import Sequence
from enum import IntEnum
from itertools import batched

import torch
from diffusers.configuration_utils import register_to_config
from torch import Tensor, nn

from sketchknitter.categories import get_category_index
from sketchknitter.models.base import SafeModel
from sketchknitter.models.quality import QualityHead, QualityInputs, measure_ink
from sketchknitter.raster import rasterize_points, rasterize_sketches, to_unit_points
from sketchknitter.sketch import Sketch, validate_sketches

_BATCH_SIZE = 128


class DrawingType(IntEnum):
    """The type of a drawing, independent of its category. The first two are doodles, which have a category."""

    FINISHED = 0  # though it may be damaged
    UNFINISHED = 1
    SEVERAL = 2  # a page with more than one object
    OTHER = 3  # such as writing or a diagram


def _build_conv(in_channels: int, out_channels: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    padding = (kernel - stride + 1) // 2
    conv = nn.Conv2d(in_channels, out_channels, kernel, stride, padding, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(out_channels), nn.ReLU(inplace=True))


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.branch = _build_conv(width, width)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.branch(x)


class SketchClassifier(SafeModel):
    """Each stage after the first halves the resolution, then applies its `depths` entry of residual convolutions.

    If `kind_width` is nonzero, a head of that width predicts each drawing's `DrawingType` from the features.
    With `quality`, it has a `QualityHead`, which tells heads from whole bodies in the categories at `body_columns`.
    """

    @register_to_config
    def __init__(
        self,
        categories: Sequence[str] = (),
        image_size: int = 48,
        stem_stride: int = 3,
        widths: Sequence[int] = (48, 128, 256),
        depths: Sequence[int] = (0, 2, 2),
        feature_width: int = 512,
        kind_width: int = 0,
        quality: bool = False,
        body_columns: Sequence[int] = (),
    ) -> None:
        super().__init__()
        layers: list[nn.Module] = [_build_conv(1, widths[0], kernel=stem_stride + 4, stride=stem_stride)]
        for stage, (width, depth) in enumerate(zip(widths, depths, strict=True)):
            if stage > 0:
                layers.append(_build_conv(widths[stage - 1], width, stride=2))
            layers += [_Residual(width) for _ in range(depth)]
        self.body = nn.Sequential(*layers, _build_conv(widths[-1], feature_width, kernel=1))
        self.output = nn.Linear(feature_width, len(categories))
        if kind_width:
            self.kind_head = nn.Sequential(
                nn.LayerNorm(feature_width),
                nn.Linear(feature_width, kind_width),
                nn.SiLU(),
                nn.Linear(kind_width, len(DrawingType)),
            )
        if quality:
            self.quality_head = QualityHead(len(categories), feature_width, body_columns)
        self.to(memory_format=torch.channels_last)

    def _finish_loading(self, dtype: torch.dtype | None) -> None:
        self.to(memory_format=torch.channels_last)  # loading resets the memory format

    def forward(self, images: Tensor, drawing_types: bool = False) -> tuple[Tensor, Tensor]:
        """Return (logits, features) for `images` (batch, 1, size, size). `drawing_types` selects `kind_head`."""
        x = self.body(images.to(memory_format=torch.channels_last))  # (batch, feature_width, height, width)
        features = x.mean((2, 3))
        head = self.kind_head if drawing_types else self.output
        return head(features), features

    @torch.inference_mode()
    def classify_sketches(self, sketches: Sequence[Sketch]) -> tuple[Tensor, Tensor]:
        """Return category probabilities (sketches, categories), conditional on a doodle, and features, on the CPU."""
        validate_sketches(sketches)
        all_logits, all_features = [], []
        for batch in batched(sketches, _BATCH_SIZE):
            images = rasterize_sketches(batch, self.config.image_size)
            logits, features = self(images.to(self.device, self.dtype))
            all_logits.append(logits)
            all_features.append(features)
        probs = torch.cat(all_logits).float().cpu().softmax(1)
        return probs, torch.cat(all_features).float().cpu()

    @torch.no_grad()
    def compute_quality_inputs(self, sketches: Sequence[Sketch]) -> QualityInputs:
        """Return the quality head's inputs for one batch of `sketches`, on the classifier's device."""
        points, lifts, sketch_index = (tensor.to(self.device) for tensor in to_unit_points(sketches))
        images = rasterize_points(points, lifts, sketch_index, self.config.image_size)
        _, features = self(images.to(self.dtype))
        with torch.autocast(self.device.type, enabled=False):
            logits = self.output(features.to(self.dtype))
        return QualityInputs(logits.float(), features.float(), *measure_ink(images, points, lifts, sketch_index))

    def find_column(self, category: str | None) -> int:
        """Return the index of a category among the logits, or -1 if the classifier does not know it."""
        return get_category_index(category or "", self.config.categories)

    @torch.inference_mode()
    def predict_quality(self, sketches: Sequence[Sketch], columns: Sequence[int]) -> tuple[Tensor, Tensor]:
        """Return the quality head's (score, body) on the CPU. A column of -1 stands for the likeliest category."""
        outputs = []
        column_batches = torch.tensor(columns).split(_BATCH_SIZE)
        for batch, batch_columns in zip(batched(sketches, _BATCH_SIZE), column_batches, strict=True):
            inputs, requested = self.compute_quality_inputs(batch), batch_columns.to(self.device)
            selected = requested.where(requested >= 0, inputs.logits.argmax(1))
            outputs.append(torch.stack(self.quality_head(inputs, selected)))
        scores, body = torch.cat(outputs, 1).float().cpu()
        return scores, body

    @torch.inference_mode()
    def predict_types(self, features: Tensor) -> Tensor:
        """Return probabilities (batch, len(DrawingType)) from `features`. Without `kind_head`, all are UNFINISHED."""
        if not self.config.kind_width:
            return torch.eye(len(DrawingType))[DrawingType.UNFINISHED].expand(len(features), -1)
        return self.kind_head(features.to(self.device, self.dtype)).float().cpu().softmax(1)

    def predict_doodle_probs(self, features: Tensor) -> Tensor:
        """Return the probability (batch,) that each drawing belongs to any category."""
        return self.predict_types(features)[:, : DrawingType.SEVERAL].sum(1)
