"""The real drawings that samples are compared with."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from sketchknitter import Sketch
from sketchknitter.categories import normalize_category
from sketchknitter.geometry import simplify_like_quickdraw
from sketchknitter_train.data import load
from sketchknitter_train.data.hashes import hash_sketches, load_hashes
from sketchknitter_train.data.load import Drawings

_BUNDLED_RECORDS = Path(__file__).parents[3] / "hub_cards" / "bundled"
_MIN_DRAWINGS = 8  # over all categories; nearest neighbours and covariances are degenerate with fewer


@dataclass
class Reference:
    """Real drawings by category: held-out `test`, equally many from `train` as the `baseline`, and all of `train`."""

    split: str
    test: Drawings
    baseline: Drawings
    train: Drawings

    @classmethod
    def read(
        cls,
        data: Path,
        categories: Sequence[str] | None,
        count: int,
        validation: bool,
        limit: int,
        models: Iterable[str | None] = (),
    ) -> "Reference":
        """Read up to `count` held-out drawings per category, from `data/test` or else from the validation split.

        None of them is among the training drawings of `data`, of the bundled model, or of the directories `models`.
        """
        training_directory = load.find_training_directory(data)
        train, held_out = {}, {}
        for name, group in load.read_by_category(training_directory, categories, limit).items():
            train[name], held_out[name] = load.split_validation(group)
        use_test = training_directory != data and not validation
        if use_test:
            groups = load.read_by_category(data / "test", list(train), limit).values()
            held_out = dict(zip(train, groups, strict=True))  # under the training drawings' spelling
        trained = np.concatenate(
            [load_hashes([_BUNDLED_RECORDS, *models]), hash_sketches(load.flatten_drawings(train))]
        )
        trained.sort()

        def is_unseen(sketch: Sketch) -> bool:
            """Return whether `trained` lacks the hash of `sketch`, both as it is and as training simplifies it."""
            hashes = hash_sketches([sketch, simplify_like_quickdraw(sketch)])
            # A binary search, because `np.isin` would read all of `trained` again for each sketch.
            return np.array_equal(trained.searchsorted(hashes, "left"), trained.searchsorted(hashes, "right"))

        held_out = {name: list(islice(filter(is_unseen, group), count)) for name, group in held_out.items()}

        counts = {name: min(count, len(held_out[name]), len(train[name])) for name in train}
        if empty := [name for name in counts if not counts[name]]:
            raise ValueError(f"{data} has no held-out drawings of {empty[0]!r} that were not trained on")
        if (total := sum(counts.values())) < _MIN_DRAWINGS:
            raise ValueError(f"held-out drawing count must be at least {_MIN_DRAWINGS}, got {total}; use 1,000 or more")
        test = {name: held_out[name][: counts[name]] for name in train}
        baseline = {name: train[name][: counts[name]] for name in train}
        return cls("test" if use_test else "validation", test, baseline, train)

    @property
    def names(self) -> list[str]:
        """The category of each held-out drawing, in order."""
        return [name for name, group in self.test.items() for _ in group]

    def align_samples(self, samples: Drawings) -> list[Sketch]:
        """Return `samples` in the order of `names`. Raise `ValueError` if their categories or counts differ."""
        actual = {normalize_category(name): group for name, group in samples.items()}
        expected = {normalize_category(name): group for name, group in self.test.items()}
        if mismatched := sorted(actual.keys() ^ expected.keys()):
            raise ValueError(f"category mismatch: {mismatched[0]!r} is in only one of the samples and the reference")
        for key, group in expected.items():
            if len(actual[key]) != len(group):
                raise ValueError(
                    f"count mismatch: {len(actual[key])} samples of {key!r} and {len(group)} "
                    f"{self.split} drawings; pass a --count that both have"
                )
        return [sketch for key in expected for sketch in actual[key]]
