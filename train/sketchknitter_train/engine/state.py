"""The mutable state of a training run, which is the content of a checkpoint."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from accelerate.optimizer import AcceleratedOptimizer
from diffusers.training_utils import EMAModel
from torch.amp import GradScaler

from sketchknitter.models.base import SafeModel
from sketchknitter_train.engine.budget import Budget
from sketchknitter_train.engine.checkpoints import Checkpoint


@dataclass
class TrainingState:
    model: SafeModel
    ema: EMAModel
    optimizers: list[AcceleratedOptimizer]
    scaler: GradScaler | None
    muon: bool
    budget: Budget
    seed: int
    step: int = 0
    samples: int = 0
    held_out_losses: list[float] | None = field(default_factory=list)  # None once early stopping has triggered

    def to_checkpoint(self) -> Checkpoint:
        return {
            "identity": self._build_identity(),
            "step": self.step,
            "samples": self.samples,
            "seed": self.seed,
            "watched": self.held_out_losses,
            "budget": asdict(self.budget),
            "model": self.model.state_dict(),
            "ema": self.ema.state_dict(),
            "optimizers": [optimizer.state_dict() for optimizer in self.optimizers],
            "scaler": self.scaler.state_dict() if self.scaler else None,
        }

    def load_checkpoint(self, checkpoint: Checkpoint) -> None:
        """Load `checkpoint`, whose identity must match. Options added since it was written are not compared."""
        identity = checkpoint["identity"]
        if changed := [key for key, value in self._build_identity().items() if identity.get(key, value) != value]:
            raise ValueError(f"the checkpoint differs in {', '.join(changed)}: pass its run's original options")
        self.step = checkpoint["step"]
        self.samples = checkpoint["samples"]
        self.seed = checkpoint["seed"]
        self.held_out_losses = checkpoint["watched"]
        self.budget = Budget(**checkpoint["budget"])
        self.model.load_state_dict(checkpoint["model"])
        self.ema.load_state_dict(checkpoint["ema"])
        self.ema.to(self.model.device)
        for optimizer, saved in zip(self.optimizers, checkpoint["optimizers"], strict=True):
            optimizer.load_state_dict(saved)
        if self.scaler and checkpoint["scaler"]:
            self.scaler.load_state_dict(checkpoint["scaler"])

    def _build_identity(self) -> dict[str, Any]:
        """Return the settings that a checkpoint must match. The JSON round trip converts tuples to lists."""
        config = {key: value for key, value in self.model.config.items() if not key.startswith("_")}
        return json.loads(json.dumps({**config, "muon": self.muon}))
