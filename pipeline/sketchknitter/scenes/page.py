"""Arranging groups on a page, in bands from top to bottom: air, land, boats, water and seabed."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sketchknitter.scenes.catalog import Place
from sketchknitter.scenes.grouping import Link
from sketchknitter.scenes.items import Box, Group
from sketchknitter.scenes.rows import pack_rows, split_rows
from sketchknitter.scenes.scattering import draw_targets, scatter_groups

_MARGIN = 0.06  # as a fraction of the width and of the height
_GAP = 0.15  # as a fraction of the median side of the groups
_GROWTH = 1.04  # of the page, after each attempt that does not fit
_MAX_LINKED_ATTEMPTS = 50  # after these, the links contradict each other and are dropped
_ROW_PENALTY = 1.1  # a second or third row must make things this much larger
_AIR_FRACTION = 0.55  # of the height, in which things float above land
_MAX_DENSITY = 0.55  # the fraction of the page that boxes cover


class Page(NamedTuple):
    """The page in scene units, and the y at which the land, the water and the seabed begin, if there is any."""

    box: Box
    horizon: float | None
    waterline: float | None
    seabed_line: float | None


def arrange_page(groups: list[Group], links: Sequence[Link], aspect: float, rng: np.random.Generator) -> Page:
    """Move `groups` onto the smallest page of width `aspect` times its height that holds them without overlap."""
    bands = _Bands(groups, links, aspect, rng)
    boxes = [group.box for group in groups]
    area = sum(box.width * box.height for box in boxes)
    width = max(math.sqrt(area / _MAX_DENSITY * aspect), *(max(box.width, box.height * aspect) for box in boxes))
    for attempt in itertools.count():
        links = links if attempt < _MAX_LINKED_ATTEMPTS else ()
        if page := bands.try_width(width * 1.001, links):
            break
        width *= _GROWTH
    assert page is not None
    if (row_count := bands.count_rows(width)) in (2, 3):
        for wider in width * np.linspace(1, _ROW_PENALTY, 5)[1:]:
            if bands.count_rows(wider) < row_count:
                return bands.try_width(wider, links) or bands.try_width(width * 1.001, links) or page
    return page


class _Bands:
    """The groups of each band, back to front. All randomness is drawn first, so that an attempt is repeatable."""

    def __init__(self, groups: list[Group], links: Sequence[Link], aspect: float, rng: np.random.Generator) -> None:
        references = {
            item for link in links for item in link.references
        }  # these go in the back row, under their subjects

        def select_groups(*places: Place) -> list[Group]:
            selected = (group for group in groups if group.place in places)
            return sorted(selected, key=lambda group: (references.isdisjoint(group.items), -group.box.height))

        self.air = select_groups(Place.SKY, Place.WALL)
        self.land = select_groups(Place.GROUND, Place.INDOORS)
        self.boats = select_groups(Place.SURFACE)
        self.water = select_groups(Place.WATER)
        self.seabed = select_groups(Place.SEABED)
        if self.land + self.air and not self.boats + self.water:
            self.land, self.seabed = select_groups(Place.GROUND, Place.INDOORS, Place.SEABED), []
        self.aspect, self.is_mirrored = aspect, rng.random() < 0.5
        self.gap = _GAP * float(np.median([group.box.side for group in groups]))
        self.air_targets, self.water_targets = draw_targets(len(self.air), rng), draw_targets(len(self.water), rng)

    def count_rows(self, width: float) -> int:
        return sum(len(split_rows(groups, width, self.gap)) for groups in (self.land, self.boats))

    def try_width(self, width: float, links: Sequence[Link]) -> Page | None:
        """Arrange the groups within `width`, and return the page, or `None` if they do not fit."""
        height = width / self.aspect
        if not self._stand_groups(width, height):
            return None
        box = Box(-_MARGIN * width, -_MARGIN * height, (1 + _MARGIN) * width, (1 + _MARGIN) * height)
        horizon = min((group.compute_ground_line() for group in self.land), default=None)
        waterline = self._find_waterline(width, box)
        air_bottom = min(height, *(y - self.gap for y in (horizon, waterline, np.inf) if y is not None))
        if self.land:
            air_bottom = min(air_bottom, _AIR_FRACTION * height)
        water_box = Box(0, max((waterline or 0) + self.gap, 0), width, height)
        placed = self.land + self.boats + self.seabed
        fits = scatter_groups(self.air, Box(0, 0, width, air_bottom), placed, links, self.gap, self.air_targets)
        fits = fits and scatter_groups(self.water, water_box, placed, links, self.gap, self.water_targets)
        seabed_line = min((group.compute_ground_line() for group in self.seabed), default=None)
        return Page(box, horizon, waterline, seabed_line) if fits else None

    def _stand_groups(self, width: float, height: float) -> bool:
        """Move the standing groups into their bands, and return whether that leaves room for the floating ones."""
        standing = self.land, self.boats, self.seabed
        land_height, boat_height, seabed_height = (
            pack_rows(groups, width, self.gap, self.is_mirrored) for groups in standing
        )
        land_height += 2 * self.gap * bool(self.land and self.boats + self.water)  # the shore
        air_height = self._estimate_band_height(self.air, width) * (0.5 if self.land else 1)
        water_height = self._estimate_band_height(self.water, width) + seabed_height
        slack = height - air_height - land_height - boat_height - water_height
        if self.water or self.seabed:
            top = air_height + 0.35 * slack
        else:
            top = air_height + slack * (0.88 if self.air else 0.7)
        for groups, y in zip(standing, (top, top + land_height, height - seabed_height), strict=True):
            for group in groups:
                group.translate((0, y))
        return slack >= 0

    def _find_waterline(self, width: float, page: Box) -> float | None:
        """Return the y of the water's surface, which is in the top margin of `page` if everything is under water."""
        if not (self.boats or self.water or self.seabed):
            return None
        if self.land:
            return max(group.box.bottom for group in self.land) + self.gap
        if self.boats:
            return min(group.compute_ground_line() for group in self.boats)
        return self._estimate_band_height(self.air, width) + self.gap if self.air else 0.4 * page.top

    def _estimate_band_height(self, groups: list[Group], width: float) -> float:
        """Return the height that floating `groups` need."""
        boxes = [group.box for group in groups]
        area = sum((box.width + self.gap) * (box.height + self.gap) for box in boxes)
        return max([1.5 * area / width, *(box.height + self.gap for box in boxes)])
