"""The cache of the sketches that fine-tuning replays."""

from pathlib import Path

import pytest
import torch

from sketchknitter.utils.cache import get_cache_directory
from sketchknitter_train.jobs.unet_parts.replay import load_replay_sketches

GROUPS = [(["cat", "bus", "bus"], 0.0), ([], 0.8)]


@pytest.fixture
def load_replay(tiny, capsys):
    """A function that returns (sketches, was_generated) for `tiny`."""

    def load_sketches(groups=GROUPS):
        return load_replay_sketches(tiny, groups), "--max-minutes does not count" in capsys.readouterr().out

    return load_sketches


def test_cached_sketches_are_exact_and_a_damaged_file_is_regenerated(load_replay):
    expected, was_generated = load_replay()
    assert was_generated and [sketch.category for sketch in expected] == ["cat", "bus", "bus"]
    (file,) = get_cache_directory("replay").iterdir()
    content = file.read_bytes()
    for damaged in (b"", content[:-100], content[:500] + bytes(100) + content[600:]):
        assert load_replay() == (expected, False)
        file.write_bytes(damaged)
        assert load_replay() == (expected, True)


def test_other_weights_settings_and_categories_miss_the_cache(tiny, load_replay):
    for change_model in (
        lambda: None,
        lambda: tiny.unet.output.weight.data[0].neg_(),
        lambda: tiny.unet.length_counts.add_(torch.ones_like(tiny.unet.length_counts)),
        lambda: tiny.scheduler.register_to_config(num_inference_steps=3),
    ):
        change_model()
        assert load_replay()[1]
    assert load_replay([(["cat", "cat", "bus"], 0.0), ([], 0.8)])[1]
    assert load_replay([(["cat", "bus", "bus"], 0.5), ([], 0.8)])[1]
    tiny.unet.register_to_config(_name_or_path="a copy of the model")
    assert not load_replay()[1]


def test_an_unwritable_cache_is_reported_and_not_required(tiny, monkeypatch, capsys):
    Path("file").touch()
    monkeypatch.setenv("SKETCHKNITTER_CACHE", "file")
    assert len(load_replay_sketches(tiny, GROUPS)) == 3 and "could not be cached" in capsys.readouterr().out
