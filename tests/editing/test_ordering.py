"""The stroke orderer and its use in healing. `pipeline/test_bundled.py` covers trained weights."""

import itertools
from collections import Counter

import numpy as np
import pytest
import torch

from helpers import DEVICES, assert_close, make_generator, make_random_sketch, randomize_weights
from sketchknitter import Sketch
from sketchknitter.editing import ordering
from sketchknitter.models.orderer import StrokeEnds, StrokeOrderer
from sketchknitter_train.data import corruptions


@pytest.fixture
def orderer():
    torch.manual_seed(0)
    model = randomize_weights(StrokeOrderer(2, width=32, depth=2))
    model.gap_out.weight.data *= 6  # so that some orders are far likelier than others
    return model


@pytest.fixture
def always_shuffled(tiny, orderer, monkeypatch):
    """A pipeline that reorders every input. Its orderer knows "cat" and "alarm clock", but not "bus"."""
    monkeypatch.setattr(ordering, "_MIN_NATURALNESS", np.inf)
    tiny.register_modules(orderer=orderer)
    return tiny


def list_stroke_orders(rng):
    """Return all 24 orders and directions of two strokes and a dot."""
    strokes = [rng.random((4, 2)), rng.random((2, 2)), rng.random((1, 2))]
    directions = ([strokes[0][::a], strokes[1][::b], strokes[2]] for a, b in itertools.product((1, -1), repeat=2))
    return [Sketch(order) for batch in directions for order in itertools.permutations(batch)]


@pytest.mark.parametrize("device", DEVICES)
def test_probabilities_sum_to_one_and_each_greedy_stroke_is_the_most_probable(orderer, rng, device):
    orders = list_stroke_orders(rng)
    with torch.no_grad():
        probabilities = orderer(StrokeEnds.from_sketches(orders), torch.zeros(24, dtype=torch.long)).exp().numpy()
    assert probabilities.sum() == pytest.approx(1, abs=1e-4) and probabilities.max() > 2 / 24
    np.testing.assert_allclose(
        np.exp(orderer.to(device).compute_naturalness(orders, [0] * 24)), 24 * probabilities, 1e-3
    )
    (greedy,) = ordering.reorder_sketches(orderer, orders[7:8], [0])
    remaining = list(zip(orders, probabilities, strict=True))
    for step, selected in enumerate(greedy.strokes):
        totals = Counter()
        for order, probability in remaining:
            totals[order.strokes[step].tobytes()] += probability
        assert totals.most_common(1)[0][0] == selected.tobytes()
        remaining = [pair for pair in remaining if np.array_equal(pair[0].strokes[step], selected)]


def test_offset_in_every_logit_changes_nothing_in_half_precision(orderer, rng):
    sketches = [make_random_sketch(rng, 6) for _ in range(8)]
    exact = orderer.compute_naturalness(sketches, [0] * 8)
    orderer.key.bias.data[:48] += 3000  # the part that is multiplied by the query
    with torch.autocast("cpu", torch.bfloat16):
        mixed = orderer.compute_naturalness(sketches, [0] * 8)
    np.testing.assert_allclose(
        [mixed, orderer.bfloat16().compute_naturalness(sketches, [0] * 8)], [exact] * 2, atol=0.05
    )


def test_greedy_order_is_independent_of_input_order_and_batch(orderer, rng):
    def order_greedily(batch):
        return ordering.reorder_sketches(orderer, batch, [1] * len(batch))

    sketches = [make_random_sketch(rng, strokes) for strokes in (1, 2, 5, 12)]
    batched_results = order_greedily([corruptions.shuffle_strokes(sketch, rng)[0] for sketch in sketches])
    assert batched_results == [order_greedily([sketch])[0] for sketch in sketches]
    for before, after in zip(sketches, batched_results, strict=True):
        assert np.array_equal(*(np.sort(sketch.points, 0) for sketch in (before, after)))


def test_healing_output_keeps_the_input_stroke_order(always_shuffled, rng):
    sketches = [make_random_sketch(rng, strokes) for strokes in (1, 3, 6, 60)]
    names = ["cat", None, "alarm clock", "cat"]
    batched_results = always_shuffled.heal(sketches, names, generator=[make_generator(i) for i in range(4)]).sketches
    individual_results = [
        always_shuffled.heal(sketches[i], names[i], generator=[make_generator(i)]).sketches[0] for i in range(4)
    ]
    assert_close(batched_results, individual_results)
    for before, name, after in zip(sketches, names, batched_results, strict=True):
        assert Sketch(after.strokes[: len(before.strokes)]) == before and name in (None, after.category)


def test_shuffling_does_not_change_what_healing_adds(always_shuffled, rng):
    sketch = Sketch([rng.random((2, 2)) for _ in range(5)])
    added = []
    for input_sketch in (sketch, corruptions.shuffle_strokes(sketch, rng)[0]):
        (healed,) = always_shuffled.heal(input_sketch, "cat", generator=make_generator()).sketches
        added.append(Sketch(healed.strokes[5:]))
    assert added[0].strokes
    assert_close(added[:1], added[1:], 1e-3)


def test_category_unknown_to_the_orderer_is_not_reordered(always_shuffled, rng):
    pair = [make_random_sketch(rng, 4)] * 2, ["cat", "bus"]
    cat, bus = always_shuffled.heal(*pair, generator=make_generator()).sketches
    always_shuffled.orderer = None
    plain_cat, plain_bus = always_shuffled.heal(*pair, generator=make_generator()).sketches
    assert bus == plain_bus and cat != plain_cat
