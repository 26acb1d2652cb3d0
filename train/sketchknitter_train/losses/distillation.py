"""Distribution matching distillation (Yin et al., 2024). A leap is one step of the distilled sampler.

The student generates sketches, to which noise is added. The frozen teacher denoises them under the data distribution,
and the critic, which trains on the student's sketches, under the student's distribution. Moving the sketches from the
critic's estimate towards the teacher's brings the two distributions closer.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from sketchknitter.models.packing import Packing
from sketchknitter.models.tasks import Task
from sketchknitter.models.traits import Trait
from sketchknitter.models.unet import SketchUNet
from sketchknitter_train.data.batches import NO_CATEGORY, DenoisingBatch, LeapBatch, NoisySketches, run_unet
from sketchknitter_train.data.noising import compute_clean_sample, compute_noisy_sample, compute_velocity
from sketchknitter_train.data.traits import mask_traits_before
from sketchknitter_train.losses.denoising import CATEGORY_WEIGHT, compute_denoising_loss, sum_by_sketch


def compute_distillation_loss(student: SketchUNet, critic: SketchUNet, teacher: SketchUNet, batch: LeapBatch) -> Tensor:
    """Return the critic's Eq. 8 plus the student's loss (leaps * slots,). Each term trains only its own network."""
    generated = run_leaps(student, batch)
    detached = generated.detach()
    packing = batch.scored_slots.to_packing(generated.device)
    log_snr = batch.scored_log_snr[packing.sketch_index, None]
    noisy = compute_noisy_sample(log_snr, detached, batch.scored_noise)
    critic_inputs, teacher_inputs = _build_scoring_inputs(noisy, batch)

    critic_velocity = run_unet(critic, critic_inputs).sample
    critic_losses = compute_denoising_loss(critic_velocity, compute_velocity(log_snr, detached, batch.scored_noise))

    with torch.no_grad():
        real = compute_clean_sample(log_snr, noisy, run_unet(teacher, teacher_inputs).sample)
        fake = compute_clean_sample(log_snr, noisy, critic_velocity)
        gradient = compute_matching_gradient(detached, real, fake, batch.tempering, packing)
    student_losses = ((generated - detached) * gradient).mean(1)  # a surrogate: its value is 0

    return sum_by_sketch(critic_losses + student_losses, packing) * batch.weight


def compute_matching_gradient(
    generated: Tensor, real: Tensor, fake: Tensor, tempering: Tensor, packing: Packing
) -> Tensor:
    """Return the gradient (points, channels) of KL(student || teacher): `(fake - real) / mean |generated - real|`.

    `real` and `fake` are the teacher's and the critic's clean estimates. The `fake` term preserves diversity.
    `tempering` (slots,) weakens it, which moves sketches towards the mode, as a lower temperature does.
    """
    tempered = fake.lerp(generated, tempering[packing.sketch_index, None])
    mean_distance = packing.sum_by_sketch((generated - real).abs().mean(1)) / packing.sizes
    return (tempered - real) / mean_distance[packing.sketch_index, None]


def compute_preservation_loss(student: SketchUNet, teacher: SketchUNet, batch: DenoisingBatch) -> Tensor:
    """Return a scalar loss that preserves the student's other tasks: Eq. 8 with the teacher's output as target."""
    with torch.no_grad():
        target = run_unet(teacher, batch.inputs)
    output = run_unet(student, batch.inputs)
    losses = sum_by_sketch(compute_denoising_loss(output.sample, target.sample), batch.inputs.to_packing())
    if output.category_logits is not None and target.category_logits is not None:
        log_probs, target_log_probs = output.category_logits.log_softmax(1), target.category_logits.log_softmax(1)
        divergence = F.kl_div(log_probs, target_log_probs, log_target=True, reduction="none").sum(1)
        losses = losses + CATEGORY_WEIGHT * (divergence * (batch.category_target != NO_CATEGORY))
    return (losses * batch.weight).mean()


def run_leaps(student: SketchUNet, batch: LeapBatch) -> Tensor:
    """Return every leap's clean estimate (leaps * points, channels). A skipped leap leaves its sketch unchanged."""
    num_leaps, num_slots = batch.leap_mask.shape
    owner = batch.slots.to_packing(batch.leap_mask.device).sketch_index
    current = torch.zeros_like(batch.leap_noise[0])
    generated = []
    for leap in range(num_leaps):
        log_snr, noise = batch.leap_log_snr[leap], batch.leap_noise[leap]
        inputs = NoisySketches(
            sample=compute_noisy_sample(log_snr, current, noise) if leap else noise,
            log_snr=log_snr.expand(num_slots),
            category=batch.category,
            slots=batch.slots,
            task=student.last_leap if leap == num_leaps - 1 else Task.LEAP,
            guidance=batch.guidance,
            traits=batch.traits,
        )
        clean = compute_clean_sample(log_snr, inputs.sample, run_unet(student, inputs).sample)
        generated.append(clean)
        current = torch.where(batch.leap_mask[leap][owner, None], clean.detach(), current)
    return torch.cat(generated)


def _build_scoring_inputs(noisy: Tensor, batch: LeapBatch) -> tuple[NoisySketches, NoisySketches]:
    """Return the inputs of the critic, with the leap index as task, and of the teacher, with neatness masked."""
    num_leaps, num_slots = batch.leap_mask.shape
    traits = torch.cat([batch.traits] * num_leaps)
    inputs = NoisySketches(
        sample=noisy,
        log_snr=batch.scored_log_snr,
        category=torch.cat([batch.category] * num_leaps),
        slots=batch.scored_slots,
        guidance=torch.cat([batch.guidance] * num_leaps),
    )
    leap_indices = torch.arange(num_leaps * num_slots, device=noisy.device) // num_slots
    critic_inputs = inputs._replace(task=leap_indices, traits=traits)
    teacher_inputs = inputs._replace(traits=mask_traits_before(Trait.RECOGNIZABLE, traits))
    return critic_inputs, teacher_inputs
