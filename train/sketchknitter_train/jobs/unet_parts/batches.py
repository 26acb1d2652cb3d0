"""Denoising batches: each example gets a task, a category, a timestep and a guidance scale."""

import math

import numpy as np
import torch

from sketchknitter.models.tasks import Task, is_editing
from sketchknitter.models.traits import Trait
from sketchknitter.models.unet import SketchUNet
from sketchknitter.scheduler import SketchScheduler
from sketchknitter_train.data.batches import NO_CATEGORY, DenoisingBatch, NoisySketches
from sketchknitter_train.data.editing_examples import make_example
from sketchknitter_train.data.examples import Examples
from sketchknitter_train.data.layout import Layout, count_fitting_sketches
from sketchknitter_train.data.noising import add_noise, compute_timestep_probs, sample_timesteps
from sketchknitter_train.data.traits import TRANSFORM_COLUMNS, sample_traits, transform_sketch
from sketchknitter_train.engine.processes import get_process_state
from sketchknitter_train.jobs.presets import Preset
from sketchknitter_train.jobs.unet_parts.training_set import TrainingSet

_EDITING_CATEGORY_DROPOUT = 0.4
# Fractions of the editing examples that are pure noise, at which inference reads two predictions.
_PURE_NOISE_CONDITIONAL = 0.08  # with a category: the mean of all repairs
_PURE_NOISE_UNCONDITIONAL = 0.3  # without one: the predicted category
_TIDY_TIMESTEPS = 20, 70
_RANKED_TASK_FRACTIONS = {Task.GENERATE: 0.87, Task.COMPLETE: 0.13}

type TaskFractions = dict[Task, float]


class DenoisingBatcher:
    """Builds a preset's batches. It reads no U-Net weights, so it can run while a GPU trains them."""

    def __init__(self, preset: Preset, unet: SketchUNet, scheduler: SketchScheduler, data: TrainingSet) -> None:
        self.preset, self.unet, self.scheduler, self.data = preset, unet, scheduler, data
        self.packed_row_count = math.ceil(preset.packed_row_count / get_process_state().num_processes)
        self.task_fractions = _select_supported_tasks(unet, preset.task_fractions)
        self.ranked_task_fractions = _select_supported_tasks(unet, _RANKED_TASK_FRACTIONS)
        self.timestep_probs = compute_timestep_probs(
            scheduler, preset.log_snr_mean, preset.log_snr_std, preset.uniform_fraction
        )

    def build_training_batch(self, examples: Examples, rng: np.random.Generator) -> DenoisingBatch:
        return self.build_batch(examples, rng, self.task_fractions, self.packed_row_count)

    def build_batch(
        self, examples: Examples, rng: np.random.Generator, task_fractions: TaskFractions, packed_row_count: int = 0
    ) -> DenoisingBatch:
        """Return noisy examples, guided ones first: in `packed_row_count` rows, or concatenated if that is 0."""
        unet, preset = self.unet, self.preset
        traits = sample_traits(examples, preset.transformed_fraction, rng)
        tasks, rows = self._build_clean_examples(examples, traits, task_fractions, rng)

        # From here on, each drawing has `noise_sample_count` examples.
        rows = rows * preset.noise_sample_count
        tasks = np.tile(tasks, preset.noise_sample_count)
        labels = np.tile(examples.labels, preset.noise_sample_count)
        traits = np.tile(traits, (preset.noise_sample_count, 1))

        has_category = self._sample_conditioned(tasks, traits, rng)
        guided, unguided = self._build_layouts(rows, has_category, packed_row_count, rng)
        timesteps = self._sample_timesteps(tasks, has_category, rng)
        guidance = self._sample_guidance(len(tasks), guided, rng)

        layout = guided + unguided
        points = layout.pack_points(rows)  # (points, 7): x, y, pen, and the guide
        timesteps = timesteps[layout.source]
        noisy, target = add_noise(self.scheduler, points[:, : unet.channels], layout.sizes, timesteps, rng)
        inputs = NoisySketches(
            sample=noisy,
            log_snr=self.scheduler.log_snr[timesteps],
            category=layout.gather_slot_values(np.where(has_category, labels, unet.null_category)),
            slots=layout.to_slots(),
            guide=points[:, 3:].contiguous() if unet.config.editing else None,
            task=layout.gather_slot_values(tasks),
            guidance=layout.gather_slot_values(guidance),
            traits=layout.gather_slot_values(traits),
        )
        return DenoisingBatch(
            inputs=inputs,
            guided=guided.extent,
            target=target,
            lifts=(points[:, 2] > 0).to(torch.float32),
            category_target=layout.gather_slot_values(np.where(is_editing(tasks) & ~has_category, labels, NO_CATEGORY)),
            log_prior=self.data.log_prior,
            weight=layout.compute_loss_weights(),
            num_examples=layout.num_sketches,
        )

    def _build_clean_examples(
        self, examples: Examples, traits: np.ndarray, task_fractions: TaskFractions, rng: np.random.Generator
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        """Return each drawing's task (drawings,) and its clean rows (points, 7)."""
        requested = _sample_tasks(task_fractions, len(examples), rng)
        is_ranked = _has_ranks(traits)
        if is_ranked.any():
            requested[is_ranked] = _sample_tasks(self.ranked_task_fractions, is_ranked.sum(), rng)
        sketches = map(transform_sketch, examples.sketches, traits[:, TRANSFORM_COLUMNS])
        pairs = zip(requested.tolist(), sketches, strict=True)
        results = [make_example(Task(task), sketch, self.unet.codec, rng) for task, sketch in pairs]
        return np.array([task for task, _ in results]), [rows for _, rows in results]

    def _sample_conditioned(self, tasks: np.ndarray, traits: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return a mask (examples,) of those conditioned on their category, which ranks always require."""
        dropout = np.where(is_editing(tasks), _EDITING_CATEGORY_DROPOUT, self.preset.category_dropout)
        dropout[_has_ranks(traits)] = 0
        return sample_conditioned(self.unet, dropout, len(tasks), rng)

    def _build_layouts(
        self, rows: list[np.ndarray], has_category: np.ndarray, packed_row_count: int, rng: np.random.Generator
    ) -> tuple[Layout, Layout]:
        """Return the layouts of the guided examples, all of which have a category, and of the others."""
        lengths = np.array([len(example_rows) for example_rows in rows])
        fraction = self.preset.guided_fraction if self.unet.config.max_guidance > 1 else 0
        guided_rows = int(packed_row_count * fraction * (1 - self.preset.category_dropout))
        if packed_row_count:
            candidates = rng.permutation(np.flatnonzero(has_category))
            guided = candidates[: count_fitting_sketches(lengths[candidates], guided_rows)]
        else:
            guided = np.flatnonzero(has_category & (rng.random(len(has_category)) < fraction))
        others = np.setdiff1d(np.arange(len(has_category)), guided)
        other_rows = packed_row_count - guided_rows
        return Layout.from_indices(guided, lengths, guided_rows), Layout.from_indices(others, lengths, other_rows)

    def _sample_timesteps(self, tasks: np.ndarray, has_category: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        timesteps = sample_timesteps(self.timestep_probs, len(tasks), rng)
        pure_noise_probs = np.where(has_category, _PURE_NOISE_CONDITIONAL, _PURE_NOISE_UNCONDITIONAL)
        timesteps[is_editing(tasks) & (rng.random(len(tasks)) < pure_noise_probs)] = len(self.timestep_probs) - 1
        is_tidy = tasks == Task.TIDY
        timesteps[is_tidy] = rng.integers(*_TIDY_TIMESTEPS, is_tidy.sum())
        return timesteps

    def _sample_guidance(self, count: int, guided: Layout, rng: np.random.Generator) -> np.ndarray:
        """Return scales (count,): log-uniform up to `max_guidance` for the `guided` examples, and otherwise 1."""
        is_guided = np.isin(np.arange(count), guided.source)
        return (self.unet.config.max_guidance ** np.where(is_guided, rng.random(count), 0)).astype(np.float32)


def sample_conditioned(
    unet: SketchUNet, dropout: float | np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Return a mask (count,) of the examples that keep their category, all False for an unconditional U-Net."""
    return (rng.random(count) >= dropout) & bool(unet.config.categories)


def _sample_tasks(fractions: TaskFractions, count: int, rng: np.random.Generator) -> np.ndarray:
    return rng.choice(list(fractions), count, p=list(fractions.values()))


def _has_ranks(traits: np.ndarray) -> np.ndarray:
    return traits[:, Trait.RECOGNIZABLE] > 0


def _select_supported_tasks(unet: SketchUNet, fractions: TaskFractions) -> TaskFractions:
    """Return the `fractions` of the tasks that the U-Net's config supports, normalized to sum to 1."""
    supported = {Task.GENERATE: True, Task.TIDY: unet.config.tidy_depth}
    fractions = {task: fraction for task, fraction in fractions.items() if supported.get(task, unet.config.editing)}
    return {task: fraction / sum(fractions.values()) for task, fraction in fractions.items()}
