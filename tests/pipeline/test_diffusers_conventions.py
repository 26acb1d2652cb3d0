import pytest

from helpers import load_for_torch, make_generator
from sketchknitter.sampling.streams import draw_seeds


def test_num_images_per_prompt_is_num_sketches(tiny):
    expected = tiny("cat", 3, generator=make_generator()).sketches
    assert tiny(prompt="cat", num_images_per_prompt=3, generator=make_generator()).sketches == expected
    with pytest.raises(ValueError, match="one or the other"):
        tiny("cat", 2, num_images_per_prompt=3)


def test_subfolder_selects_a_model_inside_a_directory(tiny):
    tiny.save_pretrained("models/tiny")
    assert load_for_torch("models", subfolder="tiny").categories == tiny.categories


@pytest.mark.parametrize(
    "method", ["enable_model_cpu_offload", "enable_sequential_cpu_offload", "enable_group_offload"]
)
def test_cpu_offload_is_refused(tiny, method):
    with pytest.raises(NotImplementedError, match="CPU offload is not supported"):
        getattr(tiny, method)()


@pytest.mark.parametrize("seed", [0, 7, 2**32 - 1])
def test_an_integer_seed_equals_a_generator_with_that_seed(seed):
    assert draw_seeds(seed, 3) == draw_seeds(make_generator(seed), 3)
