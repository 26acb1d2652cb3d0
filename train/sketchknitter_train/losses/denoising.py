"""The U-Net's loss."""

import torch
import torch.nn.functional as F
from accelerate.utils import extract_model_from_parallel
from torch import Tensor, nn

from sketchknitter.models.packing import Packing
from sketchknitter.models.traits import Trait
from sketchknitter_train.data.batches import NO_CATEGORY, DenoisingBatch, run_unet
from sketchknitter_train.data.traits import mask_traits_before

CATEGORY_WEIGHT = 0.06
_TYPICAL_LENGTH = 48


def compute_unet_loss(unet: nn.Module, batch: DenoisingBatch, pen_weight: float) -> Tensor:
    """Return Eq. 10 (slots,), with `pen_weight` as gamma, plus an editing U-Net's loss on withheld categories."""
    packing = batch.inputs.to_packing()
    unconditional = _predict_unconditional(unet, batch)
    output = run_unet(unet, batch.inputs)
    assert batch.inputs.guidance is not None
    prediction = undo_guidance(output.sample, unconditional, batch.inputs.guidance[packing.sketch_index, None])

    point_losses = compute_denoising_loss(prediction, batch.target)
    if output.pen_logits is not None:  # without a pen head, the pen is a third channel of the prediction
        point_losses = point_losses + pen_weight * compute_pen_state_loss(output.pen_logits, batch.lifts)
    losses = sum_by_sketch(point_losses, packing)
    if output.category_logits is not None:
        logits = output.category_logits + batch.log_prior  # so that the network learns logits for a uniform prior
        category_losses = F.cross_entropy(logits, batch.category_target, ignore_index=NO_CATEGORY, reduction="none")
        losses = losses + CATEGORY_WEIGHT * category_losses
    return losses * batch.weight


def compute_denoising_loss(prediction: Tensor, target: Tensor) -> Tensor:
    """Return Eq. 8 (points,): the squared error of the noise or velocity `prediction` (points, channels)."""
    return (prediction - target).square().mean(1)


def compute_pen_state_loss(logits: Tensor, lifts: Tensor) -> Tensor:
    """Return Eq. 9 (points,): the cross-entropy between the sigmoid of `logits` (Eq. 7) and `lifts`."""
    return F.binary_cross_entropy_with_logits(logits, lifts, reduction="none")


def undo_guidance(guided: Tensor, unconditional: Tensor, scale: Tensor) -> Tensor:
    """Return `conditional`, given `guided = unconditional + scale * (conditional - unconditional)`.

    Training it on the usual target makes the network output the guided prediction in one pass (Chen et al., 2025).
    """
    return unconditional.lerp(guided, 1 / scale)


def sum_by_sketch(point_losses: Tensor, packing: Packing) -> Tensor:
    """Return the scaled sums (slots,) of `point_losses` (points,). A mean would overweight short sketches' points."""
    return packing.sum_by_sketch(point_losses) / _TYPICAL_LENGTH


@torch.no_grad()
def _predict_unconditional(unet: nn.Module, batch: DenoisingBatch) -> Tensor:
    """Return the unconditional prediction (points, channels), with zeros for unguided sketches, whose scale is 1."""
    prediction = torch.zeros_like(batch.inputs.sample)
    if not batch.guided.slot_count:
        return prediction
    unwrapped_unet = extract_model_from_parallel(unet)  # the other processes may skip this pass
    guided = batch.inputs.take_prefix(batch.guided)
    assert guided.traits is not None
    inputs = guided._replace(
        category=torch.full_like(guided.category, unwrapped_unet.null_category),
        traits=mask_traits_before(Trait.MIRROR, guided.traits),  # ranks require a category
        guidance=None,
    )
    prediction[: batch.guided.point_count] = run_unet(unwrapped_unet, inputs).sample
    return prediction
