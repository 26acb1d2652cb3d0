import pytest
import torch

from helpers import DEVICES, make_generator, randomize_weights
from sketchknitter.models.layers import AttentionLayer
from sketchknitter.models.packing import PackedRows, Packing
from sketchknitter.models.tasks import Task
from sketchknitter.models.unet import SketchUNet


def make_inputs():
    return torch.randn(2, 16, 3, generator=make_generator()), torch.tensor([450, 65]), torch.tensor([0, 3])


def test_only_editing_tasks_use_the_guide(tiny):
    task = torch.tensor([Task.GENERATE, Task.HEAL])
    plain = tiny.unet(*make_inputs(), task=task).sample
    guided = tiny.unet(*make_inputs(), guide=torch.randn(2, 16, 4, generator=make_generator(1)), task=task)
    torch.testing.assert_close(guided.sample[0], plain[0])
    assert not torch.allclose(guided.sample[1], plain[1], atol=1e-3)
    assert guided.category_logits.shape == (2, 3)


def test_task_is_an_input_and_defaults_to_generating(tiny):
    plain = tiny.unet(*make_inputs()).sample
    with_task = tiny.unet(*make_inputs(), task=torch.tensor([Task.GENERATE, Task.HEAL])).sample
    torch.testing.assert_close(with_task[0], plain[0])
    assert not torch.allclose(with_task[1], plain[1], atol=1e-5)


def test_training_and_sampling_compute_the_same_attention(tiny):
    with torch.no_grad():
        fused = tiny.unet(*make_inputs()).sample
    torch.testing.assert_close(tiny.unet(*make_inputs()).sample, fused)


@pytest.mark.parametrize("device", DEVICES)
def test_packed_sketches_are_independent(tiny, device):
    lengths, unet = [8, 24, 24, 16], tiny.unet.to(device)
    sample, guide = torch.randn(72, 7, generator=make_generator()).to(device).split([3, 4], 1)
    timestep, category, task = 100 * torch.arange(4, device=device), *torch.arange(4, device=device).repeat(2, 1)
    packed = unet(sample, timestep, category, guide, task, lengths=lengths)
    for i, parts in enumerate(
        zip(sample.split(lengths), guide.split(lengths), packed.sample.split(lengths), strict=True)
    ):
        alone = unet(parts[0][None], timestep[[i]], category[[i]], parts[1][None], task[[i]])
        torch.testing.assert_close(parts[2], alone.sample[0], atol=1e-4, rtol=1e-4)
        torch.testing.assert_close(packed.category_logits[i], alone.category_logits[0], atol=1e-4, rtol=1e-4)


def test_attention_by_row_matches_attention_by_length():
    layer, packing = AttentionLayer(96), Packing([2, 2, 30, 30, 30, 4, 70, 64], torch.device("cpu"))
    x = torch.randn(len(packing.sketch_index), 96, generator=make_generator())
    torch.testing.assert_close(layer.attend_by_row(x, packing), layer.attend_by_length(x, packing))


def test_tidy_task_skips_deeper_blocks_in_uniform_and_mixed_batches(tiny):
    unet = randomize_weights(
        SketchUNet.from_config(tiny.unet.config, categories=tiny.categories, depths=(1, 3), tidy_depth=1)
    )
    tasks = Task.TIDY, Task.LEAP, torch.tensor([Task.TIDY, Task.LEAP])
    tidy_output, leap_output, mixed = (unet(*make_inputs(), task=task).sample for task in tasks)
    torch.testing.assert_close(mixed, torch.stack([tidy_output[0], leap_output[1]]))
    unet.middle.layers[2].down.weight.data.neg_()
    assert torch.equal(unet(*make_inputs(), task=Task.TIDY).sample, tidy_output)
    assert not torch.equal(unet(*make_inputs(), task=Task.LEAP).sample, leap_output)


def test_fixed_rows_match_variable_packing(tiny):
    lengths = [8, 24, 16, 16]
    sample, guide = torch.randn(64, 7, generator=make_generator()).split([3, 4], 1)
    arguments = sample, 100 * torch.arange(4), torch.arange(4), guide, torch.arange(4)
    row_packed = tiny.unet(*arguments, lengths=PackedRows(torch.tensor(lengths), count=2, row_length=32, group_size=8))
    torch.testing.assert_close(row_packed.to_tuple(), tiny.unet(*arguments, lengths=lengths).to_tuple())


def test_each_level_needs_a_width_and_a_depth():
    with pytest.raises(ValueError, match="equal lengths, got 2 and 3"):
        SketchUNet(widths=(16, 32), depths=(1, 1, 1))


def test_timestep_is_equivalent_to_the_scheduler_log_snr(tiny):
    sample, _, category = make_inputs()
    expected = tiny.unet(sample, log_snr=tiny.scheduler.log_snr[500], category=category).sample
    for timestep in (500, 500.0, torch.tensor(500), torch.tensor([500, 500])):
        assert torch.equal(tiny.unet(sample, timestep, category, return_dict=False)[0], expected)
    with pytest.raises(ValueError, match="from 0 to 999"):
        tiny.unet(sample, -2, category)
    with pytest.raises(TypeError, match="exactly one of timestep and log_snr"):
        tiny.unet(sample)


def test_category_defaults_to_the_null_label(tiny):
    sample, timestep, _ = make_inputs()
    null = torch.full((2,), tiny.unet.null_category)
    assert torch.equal(tiny.unet(sample, timestep).sample, tiny.unet(sample, timestep, null).sample)
