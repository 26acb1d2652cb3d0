"""Training the recognizability head: its presets and its loss."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from sketchknitter import SketchKnitterPipeline
from sketchknitter.models.recognizer import RecognizabilityHead
from sketchknitter.utils.hardware import has_fast_bfloat16
from sketchknitter_train.data.batches import NoisySketches, run_unet
from sketchknitter_train.data.examples import Examples, group_batches_by_length, split_examples
from sketchknitter_train.data.layout import Slots
from sketchknitter_train.data.load import Drawings
from sketchknitter_train.data.noising import add_noise
from sketchknitter_train.engine.batches import to_device
from sketchknitter_train.engine.job import Optimization, copy_as_float16
from sketchknitter_train.jobs.base import ExampleJob
from sketchknitter_train.jobs.unet_parts.batches import sample_conditioned

_VALIDATION_COUNT = 2048
_VALIDATION_BATCH_SIZE = 128
_CATEGORY_DROPOUT = 0.05


@dataclass(frozen=True)
class RecognizerPreset:
    sees_sketch: bool
    optimization: Optimization = Optimization(  # noqa: RUF009
        steps=2000, batch_size=64, accumulation=2, learning_rate=2e-3, muon=False, warmup_steps=30, ema_decay=0.98
    )


PRESETS = {"recognizer": RecognizerPreset(sees_sketch=True), "paper-recognizer": RecognizerPreset(sees_sketch=False)}


class RecognizerBatch(NamedTuple):
    """Noisy sketches of one length, whose `sample` is (batch, length, channels)."""

    inputs: NoisySketches
    timestep: Tensor
    num_examples: int


class RecognizerJob(ExampleJob[RecognizabilityHead, RecognizerBatch]):
    """Predicts the classifier's top probability for real drawings with diffusion noise added."""

    def __init__(self, preset: RecognizerPreset, drawings: Drawings, pipe: SketchKnitterPipeline) -> None:
        assert pipe.classifier is not None
        self.unet, self.scheduler, self.classifier = pipe.unet, pipe.scheduler, pipe.classifier
        self.orderer = pipe.orderer
        self.model = RecognizabilityHead(
            len(pipe.categories),
            self.unet.channels,
            summary_width=self.unet.config.widths[-1],
            sees_sketch=preset.sees_sketch,
        )
        names = pipe.categories or list(drawings)
        self.train, self.validation = split_examples(drawings, names, _VALIDATION_COUNT)
        self.lengths = self.train.compute_lengths(self.unet.codec)

    def prepare_training(self, device: torch.device) -> None:
        self.unet.to(device)
        self.classifier.to(device)

    def plan_epoch(self, batch_size: int, rng: np.random.Generator) -> list[np.ndarray]:
        batches = group_batches_by_length(rng.permutation(len(self.train)), self.lengths, batch_size)
        return [batches[index] for index in rng.permutation(len(batches))]

    def build_batch(self, indices: np.ndarray, rng: np.random.Generator) -> RecognizerBatch:
        return self._build_batch(self.train.select_subset(indices), rng)

    def _build_batch(self, examples: Examples, rng: np.random.Generator) -> RecognizerBatch:
        unet, count = self.unet, len(examples)
        rows = np.concatenate([unet.codec.encode(sketch) for sketch in examples.sketches])
        clean = torch.from_numpy(rows[:, : unet.channels]).float()
        lengths = examples.compute_lengths(unet.codec)
        # Most of the change in recognizability is in the last tenth of the timesteps.
        timesteps = (rng.random(count) ** 3.5 * len(self.scheduler.log_snr)).astype(np.int64)
        has_category = sample_conditioned(unet, _CATEGORY_DROPOUT, count, rng)
        noisy, _ = add_noise(self.scheduler, clean, lengths, timesteps, rng)
        guidance = unet.config.max_guidance ** np.where(has_category, rng.random(count) ** 2, 0)
        inputs = NoisySketches(
            sample=noisy.unflatten(0, (count, -1)),
            log_snr=self.scheduler.log_snr[timesteps],
            category=torch.from_numpy(np.where(has_category, examples.labels, unet.null_category)),
            slots=Slots(lengths),
            guidance=torch.from_numpy(guidance).float(),
        )
        return RecognizerBatch(inputs, torch.from_numpy(timesteps), count)

    def _compute_logits_and_targets(self, head: nn.Module, batch: RecognizerBatch) -> tuple[Tensor, Tensor]:
        noisy, device = batch.inputs.sample, batch.timestep.device
        with torch.no_grad(), torch.autocast(device.type, torch.bfloat16, enabled=has_fast_bfloat16(device)):
            output = run_unet(self.unet, batch.inputs, summarize=True)
            targets = self._compute_recognizability(noisy, output.pen_logits)
        _, noise = self.scheduler.predict_x0_eps(output.sample, batch.timestep, noisy)
        lengths = torch.as_tensor(batch.inputs.slots.sizes)
        return head(noise, batch.timestep, noisy, batch.inputs.category, output.summary, lengths), targets

    def _compute_recognizability(self, noisy: Tensor, pen_logits: Tensor | None) -> Tensor:
        """Return the classifier's top probability (batch,) for the decoded `noisy` (batch, length, channels)."""
        rows = noisy if pen_logits is None else torch.cat([noisy, pen_logits[..., None]], -1)
        count, length, _ = rows.shape
        sketches = self.unet.codec.decode(rows, [length] * count, [None] * count)
        probs, _ = self.classifier.classify_sketches(sketches)
        return probs.amax(1).to(noisy.device)

    def compute_loss(self, model: nn.Module, batch: RecognizerBatch) -> Tensor:
        """Return the absolute error (batch,) of Eq. 5, plus cross-entropy, whose gradient does not vanish near 0."""
        logits, targets = self._compute_logits_and_targets(model, batch)
        error = (logits.sigmoid() - targets).abs()
        return error + F.binary_cross_entropy_with_logits(logits, targets, reduction="none")

    def compute_validation_metrics(self, model: RecognizabilityHead) -> dict[str, float]:
        examples, rng = self.validation, np.random.default_rng(0)
        lengths = examples.compute_lengths(self.unet.codec)
        errors = []
        for indices in group_batches_by_length(np.arange(len(examples)), lengths, _VALIDATION_BATCH_SIZE):
            batch = self._build_batch(examples.select_subset(indices), rng)
            logits, targets = self._compute_logits_and_targets(model, to_device(batch, model.device))
            errors.append((logits.sigmoid() - targets).abs())
        return {"absolute_error": torch.cat(errors).mean().item()}

    def save_model(self, model: RecognizabilityHead, directory: Path) -> None:
        """Write the whole pipeline, including the classifier and the trained head."""
        unet, classifier, head = copy_as_float16(self.unet), copy_as_float16(self.classifier), copy_as_float16(model)
        SketchKnitterPipeline(unet, self.scheduler, classifier, head, self.orderer).save_pretrained(directory)
