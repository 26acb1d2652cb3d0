"""The training loop that every model uses."""

import copy
import json
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import asdict, replace

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from diffusers.training_utils import EMAModel
from torch import Tensor

from sketchknitter.models.base import SafeModel
from sketchknitter.utils.atomic import stage_file, stage_files
from sketchknitter_train.engine.batches import to_device
from sketchknitter_train.engine.budget import Budget, has_plateaued
from sketchknitter_train.engine.checkpoints import save_checkpoint
from sketchknitter_train.engine.cuda_graph import GraphedBackward
from sketchknitter_train.engine.job import Job, Optimization
from sketchknitter_train.engine.loader import BatchStream, WeightedBatch, count_loader_workers, make_loader
from sketchknitter_train.engine.optimizers import make_optimizers
from sketchknitter_train.engine.precision import select_precision
from sketchknitter_train.engine.processes import catch_stop_signals, get_process_state
from sketchknitter_train.engine.progress import ProgressLogger
from sketchknitter_train.engine.run import Run
from sketchknitter_train.engine.state import TrainingState

_MAX_GRADIENT_NORM = 1.0


class Trainer:
    """Optimizes the model of `job`, and writes checkpoints, logs and the model to `run.output`."""

    def __init__(self, job: Job, settings: Optimization, run: Run) -> None:
        self.job, self.settings, self.run = job, settings, run
        self.stale_files = run.list_stale_files()
        device = get_process_state().device
        self.accelerator = Accelerator(
            mixed_precision=select_precision(run.mixed_precision, device),
            log_with="tensorboard",
            project_dir=run.output,
            kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)],
        )
        # `accelerate launch` sets one thread per process, which suits only a GPU run, whose cores build batches.
        self.core_count = run.core_count
        torch.set_num_threads(self.core_count if device.type == "cpu" else 1)

        job.model.to(device)
        self.ema_model = copy.deepcopy(job.model).eval().requires_grad_(False)  # before the job compiles any layers
        job.prepare_training(device)
        ema = EMAModel(job.model.parameters(), decay=settings.ema_decay, foreach=True)
        self.model, *optimizers = self.accelerator.prepare(job.model.train(), *make_optimizers(job, settings, device))
        self.backward: Callable[[WeightedBatch], Tensor] = self._accumulate_gradients
        if self._can_use_cuda_graph():
            self.backward = GraphedBackward(self._accumulate_gradients, job.model, device)

        steps = run.steps if run.has_length else settings.steps
        budget = Budget(steps, run.max_minutes * 60 if run.max_minutes else None, settings.anneal_share)
        self.state = TrainingState(job.model, ema, optimizers, self.accelerator.scaler, settings.muon, budget, run.seed)
        if checkpoint := run.load_starting_checkpoint():
            self.state.load_checkpoint(checkpoint)
            self.state.budget = self._continue_budget(self.state.budget, budget)

    def train(self) -> bool:
        """Train, and return whether the budget was exhausted. SIGINT or SIGTERM saves a checkpoint and stops early."""
        accelerator, state = self.accelerator, self.state
        if state.budget.is_exhausted:
            raise ValueError(f"this run ended at step {state.step}: increase --steps or --max-minutes to continue")
        accelerator.print(f"Training on {accelerator.device.type}, with mixed precision: {accelerator.mixed_precision}")
        batches = self._iterate_batches()
        progress = ProgressLogger(accelerator, state, self.settings.learning_rate)
        stepped_at = saved_at = time.monotonic()
        should_stop = False
        with catch_stop_signals() as signals, progress.bar:
            while not should_stop:
                loss = self._run_step(batches)
                now = time.monotonic()
                step_time, unsaved_time, stop_flag = self._reduce_mean(now - stepped_at, now - saved_at, len(signals))
                stepped_at = now
                state.budget.record_step(step_time)
                self._check_early_stopping(progress)
                should_stop = stop_flag > 0 or state.budget.is_exhausted
                progress.log_step(loss, is_last=should_stop)
                if should_stop or unsaved_time >= self.run.checkpoint_minutes * 60:
                    if accelerator.is_main_process:
                        self._save_outputs(progress)
                    accelerator.wait_for_everyone()
                    saved_at = time.monotonic()
        outcome = "Finished" if state.budget.is_exhausted else "Stopped; continue with --resume"
        accelerator.print(f"{outcome}. The model is in {self.run.output}")
        if state.budget.is_exhausted and state.step < self.settings.warmup_steps:
            accelerator.print(
                f"The run ended at step {state.step}, within its {self.settings.warmup_steps} warm-up steps, "
                "so the model is almost untrained: increase --steps or --max-minutes"
            )
        accelerator.end_training()
        return state.budget.is_exhausted

    def _run_step(self, batches: Iterator[WeightedBatch]) -> Tensor:
        """Accumulate the gradients of the next `accumulation` batches, update the weights, and return the mean loss."""
        accelerator, state = self.accelerator, self.state
        losses = []
        for remaining_batches in reversed(range(self.settings.accumulation)):
            weighted = next(batches)
            with accelerator.no_sync(self.model) if remaining_batches else nullcontext():
                losses.append(self.backward(weighted))
            state.samples += weighted.batch.num_examples * accelerator.num_processes
        state.step += 1
        self._update_weights()
        return torch.cat(losses).mean()

    def _accumulate_gradients(self, weighted: WeightedBatch) -> Tensor:
        """Add the gradients of one batch to the model's, and return its detached losses."""
        batch = to_device(weighted.batch, self.accelerator.device)
        losses = self.job.compute_loss(self.model, batch)
        self.accelerator.backward(losses.mean() * weighted.weight / self.settings.accumulation)
        return losses.detach()

    def _update_weights(self) -> None:
        state, scaler = self.state, self.accelerator.scaler
        self.accelerator.clip_grad_norm_(self.model.parameters(), _MAX_GRADIENT_NORM)
        warmup = min(1, state.step / self.settings.warmup_steps)
        learning_rate = self.settings.learning_rate * state.budget.lr_factor * warmup
        for optimizer in state.optimizers:
            for group in optimizer.param_groups:
                group["lr"] = learning_rate * group["lr_scale"]
            if scaler:  # bypass Accelerate's wrapper, which would update the loss scale once for each optimizer
                scaler.step(optimizer.optimizer)
            else:
                optimizer.step()
            optimizer.zero_grad()
        if scaler:
            scaler.update()
        state.ema.step(state.model.parameters())

    def _check_early_stopping(self, progress: ProgressLogger) -> None:
        """Once the held-out loss has plateaued, anneal the learning rate to 0 within `watch_steps` more steps."""
        state, interval = self.state, self.settings.watch_steps
        is_due = interval and state.step % interval == 0
        if not is_due or state.held_out_losses is None or state.budget.is_exhausted:
            return
        with torch.no_grad():
            loss = self.job.compute_early_stopping_loss(self._update_ema_model())
        state.held_out_losses += self._reduce_mean(loss)
        if has_plateaued(state.held_out_losses):
            progress.print_message("the held-out loss has plateaued, so the run ends early")
            state.budget = state.budget.to_early_stop(interval)
            state.held_out_losses = None

    def _save_outputs(self, progress: ProgressLogger) -> None:
        """Write a checkpoint, then the EMA model with its validation metrics and sample image."""
        state, output = self.state, self.run.output
        if not all(parameter.isfinite().all() for parameter in state.model.parameters()):
            raise ValueError(f"training diverged by step {state.step}; the last checkpoint and model are unchanged")
        save_checkpoint(state.to_checkpoint(), output, self.stale_files)
        self.stale_files = []
        model = self._update_ema_model()
        with torch.no_grad():
            metrics = self.job.compute_validation_metrics(model)
        record = {"step": state.step, "samples": state.samples, "validation": metrics}
        record |= self.job.describe_data() | asdict(self.settings)
        del record["steps"]  # --steps or --max-minutes may have overridden it
        with stage_files(output) as directory:
            self.job.save_model(model, directory)
            (directory / "training.json").write_text(json.dumps(record, indent=2) + "\n")
        progress.log_validation(metrics)
        if image := self.job.render_samples(model):
            with stage_file(output / "samples" / f"step-{state.step:08d}.png") as path:
                image.save(path)
            progress.log_image(image)

    def _update_ema_model(self) -> SafeModel:
        self.ema_model.load_state_dict(self.state.model.state_dict())  # for the buffers, which are not averaged
        self.state.ema.copy_to(self.ema_model.parameters())
        return self.ema_model

    def _reduce_mean(self, *values: float) -> list[float]:
        """Return `values` averaged over the processes, so that all branch alike. One process needs no GPU sync."""
        if self.accelerator.num_processes == 1:
            return list(values)
        return self.accelerator.reduce(torch.tensor(values, device=self.accelerator.device), "mean").tolist()

    def _iterate_batches(self) -> Iterator[WeightedBatch]:
        accelerator, settings, state = self.accelerator, self.settings, self.state
        rank, num_ranks = accelerator.process_index, accelerator.num_processes
        stream = BatchStream(self.job, settings.batch_size, state.seed, rank, num_ranks)
        on_gpu = accelerator.device.type == "cuda"
        workers = count_loader_workers(self.core_count) if on_gpu else 0
        return iter(make_loader(stream, state.step * settings.accumulation, workers, pin_memory=on_gpu))

    def _can_use_cuda_graph(self) -> bool:
        accelerator = self.accelerator
        single_batch = accelerator.num_processes == 1 and self.settings.accumulation == 1
        on_gpu = accelerator.device.type == "cuda"
        return on_gpu and self.job.has_fixed_shapes and single_batch and not accelerator.scaler

    def _continue_budget(self, saved: Budget, requested: Budget) -> Budget:
        """Return the budget of a run that resumes or anneals a checkpoint with the budget `saved`."""
        if self.run.resume:
            return replace(saved, steps=requested.steps, seconds=requested.seconds) if self.run.has_length else saved
        if not saved.lr_factor:
            raise ValueError("the --anneal checkpoint is fully annealed: continue from its model with --init")
        return saved.to_annealing(requested.steps, requested.seconds)
