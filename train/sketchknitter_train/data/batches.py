"""The U-Net's training batches. Sketches are concatenated, so tensors are indexed by point or by slot."""

from typing import Any, NamedTuple

from torch import Tensor, nn

from sketchknitter.models.packing import Packing
from sketchknitter.models.tasks import Task
from sketchknitter.models.unet import SketchUNetOutput
from sketchknitter_train.data.layout import Extent, Slots

NO_CATEGORY = -1


class NoisySketches(NamedTuple):
    """The inputs of one U-Net pass, as documented in `SketchUNet.forward`."""

    sample: Tensor  # (points, channels)
    log_snr: Tensor  # (slots,)
    category: Tensor  # (slots,)
    slots: Slots
    guide: Tensor | None = None  # (points, 4)
    task: Tensor | Task = Task.GENERATE  # (slots,), or one for all
    guidance: Tensor | None = None  # (slots,)
    traits: Tensor | None = None  # (slots, traits)

    def to_packing(self) -> Packing:
        return self.slots.to_packing(self.sample.device)

    def take_prefix(self, extent: Extent) -> "NoisySketches":
        """Return the inputs of the first `extent.slot_count` slots."""

        def slice_tensor(values: Any, stop: int) -> Any:
            return values[:stop] if isinstance(values, Tensor) else values

        return NoisySketches(
            sample=self.sample[: extent.point_count],
            log_snr=self.log_snr[: extent.slot_count],
            category=self.category[: extent.slot_count],
            slots=Slots(self.slots.sizes[: extent.slot_count], extent.row_count),
            guide=slice_tensor(self.guide, extent.point_count),
            task=slice_tensor(self.task, extent.slot_count),
            guidance=slice_tensor(self.guidance, extent.slot_count),
            traits=slice_tensor(self.traits, extent.slot_count),
        )


def run_unet(unet: nn.Module, inputs: NoisySketches, summarize: bool = False) -> SketchUNetOutput:
    conditions = {name: value for name, value in inputs._asdict().items() if name not in ("sample", "slots")}
    return unet(inputs.sample, lengths=inputs.to_packing(), summarize=summarize, **conditions)


class DenoisingBatch(NamedTuple):
    """Noisy examples of any tasks, and their targets."""

    inputs: NoisySketches
    guided: Extent  # the prefix of the batch whose sketches have a guidance scale
    target: Tensor  # (points, channels): the velocity or the noise
    lifts: Tensor  # (points,): 1 where the pen lifts, and otherwise 0
    category_target: Tensor  # (slots,): the label withheld from an editing example, or NO_CATEGORY
    log_prior: Tensor  # (categories,): of each category, in an epoch
    weight: Tensor  # (slots,): 0 for padding
    num_examples: int


class LeapBatch(NamedTuple):
    """Distillation inputs. Each sketch runs through every leap in order, and every leap's output is scored."""

    slots: Slots
    category: Tensor  # (slots,)
    guidance: Tensor  # (slots,)
    traits: Tensor  # (slots, traits)
    leap_log_snr: Tensor  # (leaps,): the log-SNR at the start of each leap
    leap_noise: Tensor  # (leaps, points, channels)
    leap_mask: Tensor  # (leaps, slots): whether the sketch continues from that leap's output

    scored_slots: Slots  # the slots of all leaps, concatenated
    scored_log_snr: Tensor  # (leaps * slots,): the noise level of the critic's and the teacher's inputs
    scored_noise: Tensor  # (leaps * points, channels)
    tempering: Tensor  # (leaps * slots,)
    weight: Tensor  # (leaps * slots,): 0 for padding

    other_tasks: DenoisingBatch  # on which the student must match the teacher
    num_examples: int
