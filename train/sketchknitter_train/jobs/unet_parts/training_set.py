"""A U-Net's training drawings, and how often an epoch contains each."""

import copy
import math
from typing import Any

import numpy as np
import torch

from sketchknitter import SketchKnitterPipeline
from sketchknitter.categories import find_category_indices, normalize_category
from sketchknitter.models.classifier import SketchClassifier
from sketchknitter.models.traits import DEFAULT_NEATNESS, build_traits
from sketchknitter.models.unet import SketchUNet
from sketchknitter.sampling.labels import LabelTable
from sketchknitter_train.data.examples import Examples, shuffle_indices, split_examples, split_into_batches
from sketchknitter_train.data.hashes import hash_sketches, load_hashes
from sketchknitter_train.data.load import Drawings
from sketchknitter_train.data.ranking import assess_drawings, compute_ranked_rates, compute_ranks
from sketchknitter_train.data.traits import RANK_COLUMNS
from sketchknitter_train.jobs.presets import Preset
from sketchknitter_train.jobs.unet_parts.replay import load_replay_sketches

_VALIDATION_COUNT = 2048
_REPLAY_COUNT = 6000  # generated sketches, over all the categories that the data lacks
_MAX_REPLAY_PER_CATEGORY = 200
_TOP_RANKS = build_traits(torch.tensor([DEFAULT_NEATNESS]), False, torch.tensor([True]))[:, RANK_COLUMNS].numpy()


class TrainingSet:
    """Drawings labelled by the U-Net's categories, or by the data's if the U-Net is unconditional.

    Attributes:
        names: the category of each label.
        data_labels: the labels of the data's categories, in the data's order.
        hashes: of the training drawings, including those that the starting model was trained on.
        repeats: (categories,), how often an epoch contains each category's drawings.
        label_categories: the category of each label, including the whole-body labels.
        whole_labels: the whole-body label of each category index that has one.
        log_prior: (categories,), the logarithm of each category's fraction of an epoch.
    """

    def __init__(self, preset: Preset, drawings: Drawings, unet: SketchUNet) -> None:
        self.preset = preset
        self.names = list(unet.config.categories or drawings)
        self.data_labels = find_category_indices(drawings, self.names)
        self.train, self.validation = split_examples(drawings, self.names, _VALIDATION_COUNT)
        self.hashes = hash_sketches(self.train.sketches)
        self._data_names, self._data_size = list(drawings), len(self.train)
        repeats = {normalize_category(name): count for name, count in preset.repeats.items()}
        self.repeats = np.array([repeats.get(normalize_category(name), 1) for name in self.names])
        self.log_prior = self._compute_log_prior()
        self.label_categories = unet.label_categories.numpy() if unet.config.categories else np.arange(len(self.names))
        label_table = LabelTable(unet.codec, unet.label_categories.tolist(), unet.length_counts.cpu().numpy(), None)
        self.whole_labels = label_table.get_whole_labels()

    def inherit_hashes(self, *models: str | None) -> None:
        """Add the hashes saved with the model directories that the run starts from."""
        self.hashes = np.concatenate([self.hashes, load_hashes(models)])

    def _compute_log_prior(self) -> torch.Tensor:
        counts = np.bincount(self.train.labels, minlength=len(self.names)) * self.repeats
        return torch.from_numpy(counts / counts.sum()).float().log()

    def record_lengths(self, unet: SketchUNet) -> None:
        """Write the U-Net's `length_counts`. Categories that are absent from the data keep their histograms."""
        conditional = bool(unet.config.categories)
        rows = self.train.labels if conditional else np.full(len(self.train), unet.null_category)
        columns = np.searchsorted(unet.codec.lengths, self.train.compute_lengths(unet.codec))
        _write_histograms(unet.length_counts, rows, columns, np.ones(len(rows)))
        if conditional:
            unet.length_counts[unet.null_category] = unet.length_counts[: unet.null_category].sum(0)

    def record_ranked_lengths(self, unet: SketchUNet) -> None:
        """Write a quality-tuned U-Net's `ranked_length_counts`, and the `length_counts` of its whole-body labels."""
        is_in_data = np.isin(self.label_categories[self.train.labels], self.data_labels)
        examples = self.train.select_subset(np.flatnonzero(is_in_data))
        rows, columns = examples.labels, np.searchsorted(unet.codec.lengths, examples.compute_lengths(unet.codec))
        weights = np.ones(len(rows)) if examples.rates is None else examples.rates[:, 1]
        _write_histograms(unet.ranked_length_counts, rows, columns, weights)
        unet.ranked_length_counts[unet.null_category] = unet.length_counts[unet.null_category]
        is_whole = rows > unet.null_category
        _write_histograms(unet.length_counts, rows[is_whole], columns[is_whole], np.ones(is_whole.sum()))

    def add_replay(self, pipe: SketchKnitterPipeline, neat: bool = False) -> None:
        """Fill half of each epoch with sketches that `pipe` generates for the categories that the data lacks, if any.

        With `neat`, every second one is generated neatly and has the top ranks. The data has them half of the time.
        """
        missing = np.setdiff1d(np.arange(len(pipe.categories)), self.data_labels)
        labels = missing.repeat(min(_MAX_REPLAY_PER_CATEGORY, math.ceil(_REPLAY_COUNT / max(1, len(missing)))))
        plain_labels, neat_labels = (labels[::2], labels[1::2]) if neat else (labels, labels[:0])
        group_sizes = len(self.train), len(plain_labels), len(neat_labels)
        if len(labels):
            groups = (plain_labels, 0.0), (neat_labels, DEFAULT_NEATNESS)
            requests = [([pipe.categories[label] for label in group], neatness) for group, neatness in groups]
            sketches = [*self.train.sketches, *load_replay_sketches(pipe, requests)]
            self.repeats[self.data_labels] = max(1, round(len(labels) / len(self.train)))
            self.train = Examples(sketches, np.concatenate([self.train.labels, plain_labels, neat_labels]))
            self.log_prior = self._compute_log_prior()
        if neat:
            self.train.rates = np.repeat([[0.5, 0.5], [1, 0], [0, 1]], group_sizes, axis=0)  # (unranked, ranked)
            self.train.ranks = np.tile(_TOP_RANKS, (len(self.train), 1))

    def add_ranks(self, classifier: SketchClassifier | None, device: torch.device) -> None:
        """If the preset uses ranks, add each drawing with a body under its whole-body label too, and rank them all."""
        if not self.preset.ranked_fraction:
            return
        if classifier is None:
            raise ValueError("a preset with ranked_fraction > 0 requires an initial model with a classifier")
        if self.whole_labels and not classifier.config.quality:
            raise ValueError("whole-body labels require a classifier with a quality head: run train_quality.py first")

        train = self.train
        scores, has_body = assess_drawings(train, self.names, copy.deepcopy(classifier).to(device))
        whole_indices = np.flatnonzero(has_body & np.isin(train.labels, list(self.whole_labels)))
        indices = np.concatenate([np.arange(len(train)), whole_indices])
        labels = train.labels[indices]
        labels[len(train) :] = [self.whole_labels[label] for label in labels[len(train) :]]
        ranks = compute_ranks(scores[indices], labels)
        ranked_rates = self.preset.ranked_fraction * compute_ranked_rates(ranks[:, 0], labels, self.preset.top_count)
        unranked_rates = (1 - self.preset.ranked_fraction) * (labels < len(self.names))
        rates = np.stack([unranked_rates, ranked_rates], 1)
        self.train = Examples(train.select_subset(indices).sketches, labels, ranks, rates)

    def plan_epoch(self, batch_size: int, rng: np.random.Generator) -> list[np.ndarray]:
        repeats = self.repeats[self.label_categories[self.train.labels]]
        repeats = repeats // np.gcd.reduce(repeats)
        if self.train.rates is not None:
            expected = repeats * self.train.rates.sum(1)
            repeats = (expected + rng.random(len(expected))).astype(int)  # rounded up or down at random
        indices = shuffle_indices(repeats, rng)
        if self.preset.packed_row_count:  # the last batch is padded from the first
            indices = np.resize(indices, math.ceil(len(indices) / batch_size) * batch_size)
        return split_into_batches(indices, batch_size)

    def build_summary(self, fine_tuned: bool) -> dict[str, Any]:
        """Return the data's entries in `training.json`, which exclude replayed sketches."""
        return {"drawings": self._data_size, "fine_tuned": fine_tuned, "categories": self._data_names}


def _write_histograms(table: torch.Tensor, rows: np.ndarray, columns: np.ndarray, weights: np.ndarray) -> None:
    """Replace each row of `table` that occurs in `rows` with the sum of `weights` in each of its `columns`."""
    counts = np.zeros(table.shape)
    np.add.at(counts, (rows, columns), weights)
    written_rows = np.unique(rows)
    table[written_rows.tolist()] = torch.from_numpy(np.ceil(counts[written_rows].round(2))).to(table)
