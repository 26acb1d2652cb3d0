"""The networks of a distillation, and the job that trains them."""

import copy
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from diffusers.configuration_utils import FrozenDict
from PIL import Image
from torch import Tensor, nn

from sketchknitter import SketchKnitterPipeline
from sketchknitter.formats.png import load_cairosvg
from sketchknitter.models.base import SafeModel
from sketchknitter.models.tasks import Task
from sketchknitter.models.unet import SketchUNet
from sketchknitter.scheduler import SketchScheduler
from sketchknitter.schedules import get_plain_config
from sketchknitter_train.data.batches import LeapBatch
from sketchknitter_train.data.hashes import save_hashes
from sketchknitter_train.data.load import Drawings
from sketchknitter_train.engine.job import Job, copy_as_float16
from sketchknitter_train.jobs.distill.batches import LeapBatcher
from sketchknitter_train.jobs.distill.presets import LeapPreset
from sketchknitter_train.jobs.reshaping import add_quality_inputs, remove_quality_inputs, set_neatness_input
from sketchknitter_train.jobs.unet_parts.batches import DenoisingBatcher
from sketchknitter_train.jobs.unet_parts.model import build_initial_model, compile_unets, find_hidden_matrices
from sketchknitter_train.jobs.unet_parts.monitoring import compute_validation_losses, render_sample_grid
from sketchknitter_train.jobs.unet_parts.training_set import TrainingSet
from sketchknitter_train.losses.distillation import compute_distillation_loss, compute_preservation_loss

_TRAITS_LR_SCALE = 2.0  # these layers start untrained


class StudentAndCritic(SafeModel):
    """The two trained networks. The critic denoises the student's sketches, as the teacher denoises real ones."""

    def __init__(self, teacher: SketchUNet, student: SketchUNet) -> None:
        super().__init__()
        self.student = copy.deepcopy(student)
        self.critic = copy.deepcopy(teacher)
        self._internal_dict = FrozenDict(self.student.config)  # the checkpoint's identity
        with torch.no_grad():
            if not student.task_in.weight[Task.LEAP].any():  # a fine-tuned model keeps its trained leap embedding
                self.student.task_in.weight[Task.LEAP] = student.task_in.weight[Task.GENERATE]
            self.critic.task_in.weight[:] = teacher.task_in.weight[Task.GENERATE]  # its task is the leap index
        self.requires_grad_(True)

    def forward(self, compute_loss: Callable[[SketchUNet, SketchUNet], Tensor]) -> Tensor:
        """Return `compute_loss(student, critic)`, in one call so that autocast and DDP wrap all its passes."""
        return compute_loss(self.student, self.critic)


class LeapJob(Job[StudentAndCritic, LeapBatch]):
    """Trains each leap to match the teacher's distribution, given the output of the preceding leaps."""

    def __init__(
        self,
        preset: LeapPreset,
        drawings: Drawings,
        teacher: SketchKnitterPipeline,
        student: SketchKnitterPipeline | None = None,
    ) -> None:
        """The student starts as a copy of the teacher, unless another model is given."""
        for pipe in (teacher, student or teacher):
            if (prediction_type := pipe.scheduler.config.prediction_type) != "v_prediction":
                raise ValueError(f"distillation requires prediction_type='v_prediction', got {prediction_type!r}")
        load_cairosvg()  # for the sample grids
        self.preset = preset
        self.has_fixed_shapes = bool(preset.base.packed_row_count)
        self.teacher, scheduler = build_initial_model(preset.base, list(drawings), teacher)
        self.teacher.eval().requires_grad_(False)

        self.data = TrainingSet(preset.base, drawings, self.teacher)
        self.data.record_lengths(self.teacher)
        student_unet = _match_inputs(student.unet, self.teacher) if student else self.teacher
        self.data.add_replay(teacher)
        self.model = StudentAndCritic(self.teacher, student_unet)

        self.denoising = DenoisingBatcher(preset.base, self.teacher, scheduler, self.data)
        task_fractions = self.denoising.task_fractions
        task_fractions[Task.GENERATE] += task_fractions.pop(Task.TIDY, 0)  # tidying becomes the last leap
        self.batcher = LeapBatcher(preset, self.denoising)

        leap_config = {"leaps": preset.timesteps, "neat_leaps": self.batcher.neat_timesteps, "schedule": "leap"}
        self.scheduler = SketchScheduler.from_config(get_plain_config(scheduler.config), **leap_config)
        self.classifier, self.orderer = teacher.classifier, teacher.orderer
        # The head reads outputs that are preserved, so it remains valid unless categories were added.
        same_categories = list(self.teacher.config.categories) == teacher.categories
        self.recognizer = (student or teacher).recognizer if same_categories else None

    def get_hidden_matrices(self) -> list[nn.Parameter]:
        return find_hidden_matrices(self.model)

    def get_lr_scale(self, name: str) -> float:
        if ".traits_in." in name or ".label_offsets." in name:
            return _TRAITS_LR_SCALE
        return self.preset.student_lr_scale if name.startswith("student.") else 1.0

    def prepare_training(self, device: torch.device) -> None:
        self.teacher.to(device)
        compile_unets([self.model.student, self.model.critic, self.teacher], self.has_fixed_shapes)
        self.data.add_ranks(self.classifier, device)

    def plan_epoch(self, batch_size: int, rng: np.random.Generator) -> list[np.ndarray]:
        return self.data.plan_epoch(batch_size, rng)

    def build_batch(self, indices: np.ndarray, rng: np.random.Generator) -> LeapBatch:
        return self.batcher.build_batch(self.data.train.select_subset(indices), rng)

    def compute_loss(self, model: nn.Module, batch: LeapBatch) -> Tensor:
        def compute_total_loss(student: SketchUNet, critic: SketchUNet) -> Tensor:
            distillation = compute_distillation_loss(student, critic, self.teacher, batch)
            preservation = compute_preservation_loss(student, self.teacher, batch.other_tasks)
            return distillation + self.preset.preservation_weight * preservation

        return model(compute_total_loss)

    def compute_validation_metrics(self, model: StudentAndCritic) -> dict[str, float]:
        return compute_validation_losses(model.student, self.denoising)

    def describe_data(self) -> dict[str, Any]:
        return self.data.build_summary(fine_tuned=True)

    def save_model(self, model: StudentAndCritic, directory: Path) -> None:
        unet = copy_as_float16(model.student)
        pipe = SketchKnitterPipeline(unet, self.scheduler, self.classifier, self.recognizer, self.orderer)
        pipe.save_pretrained(directory)
        save_hashes(self.data.hashes, directory)

    def render_samples(self, model: StudentAndCritic) -> Image.Image:
        return render_sample_grid(model.student, self.scheduler, self.data)


def _match_inputs(student: SketchUNet, teacher: SketchUNet) -> SketchUNet:
    """Return a copy of `student` with the teacher's labels, traits and lengths."""
    if list(teacher.config.categories) != list(student.config.categories):
        raise ValueError("the student's categories must equal the teacher's, and include the data's")
    for name in ("max_length", "length_step", "offsets", "pen_head", "max_guidance", "editing"):
        expected, actual = teacher.config[name], student.config[name]
        if actual != expected:
            raise ValueError(f"the student's {name} must equal the teacher's {expected}, got {actual}")

    same_labels = list(student.config.whole_categories) == list(teacher.config.whole_categories)
    if not (same_labels and teacher.config.quality_tuned):
        student = remove_quality_inputs(student)
    if teacher.config.quality_tuned:
        student = add_quality_inputs(student, teacher.config.whole_categories)
    student = set_neatness_input(student, teacher.config.neatness)
    student.load_state_dict(dict(teacher.named_buffers()), strict=False)
    return student
