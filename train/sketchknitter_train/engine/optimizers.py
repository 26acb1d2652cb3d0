"""Muon for a model's hidden matrices, and AdamW for the rest."""

from collections import defaultdict
from typing import Any

import torch
from torch import nn
from torch.optim import AdamW, Optimizer

from sketchknitter.utils.hardware import has_fast_bfloat16
from sketchknitter_train.engine.job import Job, Optimization
from sketchknitter_train.engine.muon import Muon


def make_optimizers(job: Job, settings: Optimization, device: torch.device) -> list[Optimizer]:
    matrices = set(job.get_hidden_matrices()) if settings.muon else set()
    others = set(job.model.parameters()) - matrices
    adam = AdamW(_group_params(job, others), settings.learning_rate, settings.betas, weight_decay=0, fused=True)
    if not matrices:
        return [adam]
    dtype = torch.bfloat16 if has_fast_bfloat16(device) else torch.float32
    return [adam, Muon(_group_params(job, matrices), settings.learning_rate, settings.weight_decay, dtype)]


def _group_params(job: Job, selected: set[nn.Parameter]) -> list[dict[str, Any]]:
    """Return a group of the `selected` parameters for each `lr_scale`, in model order, as checkpoints index them."""
    by_scale = defaultdict(list)
    for name, parameter in job.model.named_parameters():
        if parameter in selected:
            by_scale[job.get_lr_scale(name)].append(parameter)
    return [{"params": parameters, "lr_scale": scale} for scale, parameters in by_scale.items()]
