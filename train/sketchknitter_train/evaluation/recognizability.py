"""The recognizability head's error in predicting the classifier's confidence during sampling: the paper's Table 2."""

from collections.abc import Sequence

import torch

from sketchknitter import SketchKnitterPipeline
from sketchknitter_train.evaluation.metrics import Estimate, estimate_mean

TIMESTEPS = (1000, 800, 700, 600, 500, 400, 300, 200, 100, 80, 50, 30, 10)  # the paper's, which count from 1
HeadErrors = dict[str, dict[str, Estimate]]


def compute_head_errors(pipe: SketchKnitterPipeline, names: Sequence[str | None], seed: int) -> HeadErrors:
    """Return the mean confidence, and the absolute errors of the head and of the per-timestep median confidence.

    Each is indexed by timestep, or "all". The paths are sampled at neatness 0, as in the paper.
    """
    assert pipe.classifier is not None
    generator = torch.Generator().manual_seed(seed)
    timesteps = [timestep - 1 for timestep in TIMESTEPS]
    paths = pipe(names, generator=generator, neatness=0, timesteps=timesteps, return_paths=True).paths or []
    predicted = torch.tensor([path.recognizability for path in paths])  # (sketches, timesteps)
    probabilities, _ = pipe.classifier.classify_sketches([sketch for path in paths for sketch in path.noisy])
    confidence = probabilities.amax(1).view_as(predicted)
    return {
        "confidence": _average_by_timestep(confidence),
        "head": _average_by_timestep((predicted - confidence).abs()),
        "timestep_alone": _average_by_timestep((confidence - confidence.median(0).values).abs()),
    }


def _average_by_timestep(values: torch.Tensor) -> dict[str, Estimate]:
    means = {str(timestep): estimate_mean(column) for timestep, column in zip(TIMESTEPS, values.T, strict=True)}
    return means | {"all": estimate_mean(values.mean(1))}
