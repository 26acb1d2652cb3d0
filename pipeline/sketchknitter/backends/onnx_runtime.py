"""The onnxruntime backend, which runs the graph of `unet_graph.py` on a CPU."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from sketchknitter.backends.interface import UNetInputs
from sketchknitter.backends.sessions import Session, run_in_chunks


@dataclass(frozen=True)
class OnnxBackend:
    session: Session
    summary_width: int

    def run_unet(self, inputs: UNetInputs, guidance: Tensor, traits: Tensor) -> tuple[Tensor, Tensor]:
        sample = inputs.sample.float().numpy()
        guide = np.zeros((*sample.shape[:2], 4), np.float32) if inputs.guide is None else inputs.guide.numpy()
        tensors = {"lengths": inputs.lengths, "log_snr": inputs.log_snr, "category": inputs.labels}
        tensors |= {"guidance": guidance, "traits": traits}
        by_sketch = {name: values.numpy() for name, values in tensors.items()}
        by_sketch["task"] = np.full(len(sample), inputs.task, np.int64)
        prediction = np.zeros((*sample.shape[:2], 3), np.float32)
        summary = np.zeros((len(sample), self.summary_width), np.float32)

        def run_chunk(chunk: np.ndarray, max_length: int) -> None:
            feeds = {name: values[chunk] for name, values in by_sketch.items()}
            feeds |= {"sample": sample[chunk, :max_length], "guide": guide[chunk, :max_length]}
            prediction[chunk, :max_length], summary[chunk] = self.session.run(feeds, ["prediction", "summary"])

        run_in_chunks(run_chunk, inputs.lengths.tolist(), torch.get_num_threads())
        return torch.from_numpy(prediction), torch.from_numpy(summary)
