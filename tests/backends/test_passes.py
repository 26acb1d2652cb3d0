from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from helpers import DEVICES, assert_close, make_generator, make_random_inputs, randomize_weights
from sketchknitter.backends.pytorch import TorchBackend
from sketchknitter.models.tasks import Task
from sketchknitter.models.unet import SketchUNet


def run_alone(unet, inputs, guidance, traits, index):
    """One sketch straight through the U-Net, with no packing or padding."""
    length = inputs.lengths[index]
    by_sketch = {"log_snr": inputs.log_snr, "category": inputs.labels, "guidance": guidance, "traits": traits}
    out = unet(
        inputs.sample[[index], :length],
        guide=None if inputs.guide is None else inputs.guide[[index], :length],
        task=inputs.task,
        summarize=True,
        **{name: value[[index]].to(unet.device) for name, value in by_sketch.items()},
    )
    rows = out.sample[0] if out.pen_logits is None else torch.column_stack([out.sample[0], out.pen_logits[0]])
    return rows, out.summary[0]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("task", "pen_head"), [(Task.HEAL, False), (Task.GENERATE, True)])
@pytest.mark.parametrize("lengths", [[8], [24, 8, 32, 8], [248, 256] * 17], ids=["one", "unsorted", "two chunks"])
@torch.no_grad()
def test_each_sketch_of_a_batch_gets_what_it_would_alone(device, task, pen_head, lengths):
    torch.manual_seed(0)
    options = {"widths": (16, 32), "depths": (1, 1), "condition_width": 16, "editing": True, "neatness": True}
    unet = randomize_weights(SketchUNet(["a", "b", "c"], pen_head=pen_head, **options)).to(device)
    inputs = make_random_inputs(lengths, unet.channels, task, device)
    prediction, summary = TorchBackend(unet).run_unet(*inputs)
    for index, length in enumerate(lengths):
        found = prediction[index, :length], summary[index]
        torch.testing.assert_close(found, run_alone(unet, *inputs, index), atol=1e-4, rtol=1e-4)
        assert not prediction[index, length:].any()


@pytest.mark.parametrize("device", DEVICES)
def test_threads_draw_what_they_would_alone(tiny, device):
    def draw(seed):
        return tiny("cat", 1 + seed, generator=make_generator(seed)).sketches

    tiny.to(device)
    with ThreadPoolExecutor(4) as pool:
        for seed, found in enumerate(list(pool.map(draw, range(12)))):
            assert_close(found, draw(seed))
