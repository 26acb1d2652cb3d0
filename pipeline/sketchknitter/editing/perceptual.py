"""The paper's editing method (Eq. 11 and 12): guide generation by a perceptual distance to the input."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from sketchknitter.codec import ENCODED_SIDE
from sketchknitter.editing.prepare import Edit
from sketchknitter.models.classifier import SketchClassifier
from sketchknitter.models.pretrained import load_timm, to_timm_input
from sketchknitter.raster import rasterize_points, rasterize_sketches
from sketchknitter.sampling.batch import Batch
from sketchknitter.sampling.components import Components
from sketchknitter.sampling.loop import denoise
from sketchknitter.sampling.plan import SamplingPlan
from sketchknitter.sampling.streams import Streams
from sketchknitter.sketch import Sketch

DEFAULTS = {"num_inference_steps": 20, "solver_order": 1}
_STEP_SIZE = 0.8  # the displacement per step, as a fraction of the remaining noise
_VGG, _VGG_SIZE = "vgg16.tv_in1k", 64


class FeatureExtractor(NamedTuple):
    """A function from ink images (batch, 1, image_size, image_size) to a network's feature maps."""

    compute_maps: Callable[[Tensor], list[Tensor]]
    image_size: int


def wrap_classifier(classifier: SketchClassifier) -> FeatureExtractor:
    def compute_maps(images: Tensor) -> list[Tensor]:
        x = images.to(classifier.device, classifier.dtype)
        return [x := layer(x) for layer in classifier.body]

    return FeatureExtractor(compute_maps, classifier.config.image_size)


@functools.cache
def load_vgg() -> FeatureExtractor:
    model = load_timm(_VGG, "VGG features", features_only=True, out_indices=(1, 2, 3, 4))
    return FeatureExtractor(lambda images: model(to_timm_input(images, model)), _VGG_SIZE)


def edit_perceptually(
    components: Components,
    edits: Sequence[Edit],
    labels: Sequence[int],
    streams: Streams,
    plan: SamplingPlan,
    features: FeatureExtractor,
) -> tuple[list[Sketch], list[int]]:
    """Return (results, step_counts), resampling whole sketches. A `strength` keeps the length and noises the input."""
    unet, strength = components.unet, edits[0].strength if edits[0].redraws_points else None
    if strength == 0:
        names = [unet.get_category_name(label) for label in labels]
        return [Sketch(edit.original.strokes, name) for edit, name in zip(edits, names, strict=True)], [0] * len(edits)

    inputs = [edit.seen for edit in edits]
    if strength is None:
        batch = Batch(components, labels, streams, components.label_table.draw_lengths(labels, streams))
    else:
        encoded = [unet.codec.encode(sketch) for sketch in inputs]
        batch = Batch(components, labels, streams, [len(rows) for rows in encoded])
        if strength < 1:
            timestep = int(strength**3 * components.scheduler.config.num_train_timesteps)
            plan = plan.start_at(timestep)
            batch.start_from(encoded, timestep)
    batch.steer = PerceptualGuidance(features, inputs, batch)
    denoise(batch, plan)

    samples = [sketch.fit_to_side(ENCODED_SIDE) for sketch in batch.decode_sketches()]
    results = [one.with_points(edit.denormalize_points(one.points)) for one, edit in zip(samples, edits, strict=True)]
    return results, batch.steps.tolist()


class PerceptualGuidance:
    """Guides a batch's `active` sketches, with clean estimates `x0` (active, max_length, 3), towards `targets`."""

    def __init__(self, features: FeatureExtractor, targets: Sequence[Sketch], batch: Batch) -> None:
        self.features, self.batch = features, batch
        self.target_maps = self._extract_maps(rasterize_sketches(targets, features.image_size))

    def __call__(self, active: Tensor, x0: Tensor) -> Tensor:
        """Return a shift of `x0` down the gradient of the distance (Eq. 11), which changes the estimated noise."""
        with torch.enable_grad():
            estimate = x0.detach().cpu().requires_grad_()
            (gradient,) = torch.autograd.grad(self.compute_distance(active, estimate), estimate)
        mean_square = gradient.square().sum((1, 2)) / self.batch.lengths[active]
        rms = mean_square.sqrt().view(-1, 1, 1).clamp(min=1e-12)
        _, sigma = self.batch.scheduler.get_scales(self.batch.timestep[active], gradient)
        return (-_STEP_SIZE * sigma * gradient / rms).to(x0.device)

    def compute_distance(self, active: Tensor, x0: Tensor) -> Tensor:
        """Return the scalar distance (Eq. 12), with equal channel weights, summed over the sketches."""
        pairs = zip(self._extract_maps(self._render_images(active, x0)), self.target_maps, strict=True)
        return torch.stack([(maps - target[active]).square().sum(1).mean((1, 2)) for maps, target in pairs]).sum()

    def _render_images(self, active: Tensor, x0: Tensor) -> Tensor:
        lengths = self.batch.lengths[active]
        sketch_index, point_index = (torch.arange(x0.shape[1]) < lengths[:, None]).nonzero().T
        if self.batch.unet.codec.offsets:
            positions = x0[..., :2].cumsum(1)[sketch_index, point_index]
            points = torch.cat([_fit_points(part) for part in positions.split(lengths.tolist())])
        else:
            points = x0[..., :2][sketch_index, point_index]
        lifts = (x0[sketch_index, point_index, 2] > 0) | (point_index == lengths[sketch_index] - 1)
        unit_points = (points / ENCODED_SIDE).clamp(-0.51, 0.51)
        return rasterize_points(unit_points, lifts, sketch_index, self.features.image_size)

    def _extract_maps(self, images: Tensor) -> list[Tensor]:
        return [F.normalize(x.float(), dim=1, eps=1e-3) for x in self.features.compute_maps(images)]


def _fit_points(points: Tensor) -> Tensor:
    low, high = points.amin(0), points.amax(0)
    return (points - (low + high) / 2) * ENCODED_SIDE / (high - low).max().clamp(min=1e-6)
