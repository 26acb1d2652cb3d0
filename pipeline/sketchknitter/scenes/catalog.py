"""The usual place and size of each name, from `catalog.toml`."""

import tomllib
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import NamedTuple

from sketchknitter.categories import normalize_category

_SIZE_EXPONENT = 0.36  # a house is 100 times an apple's size, and is drawn 5 times its size


class Place(StrEnum):
    SKY = "sky"
    WALL = "wall"
    GROUND = "ground"
    INDOORS = "indoors"
    SURFACE = "surface"  # of the water
    WATER = "water"
    SEABED = "seabed"

    @property
    def is_floating(self) -> bool:
        """Whether a thing in this place has no baseline."""
        return self in (Place.SKY, Place.WALL, Place.WATER)


class Feature(StrEnum):
    ANIMAL = "animal"  # the model draws it unreliably, so it gets more candidates
    SEAT = "seat"  # "on" is below the top of its outline
    MOUNT = "mount"  # a rider overlaps it
    FLAT = "flat"  # seen from above, so the horizon is beyond it
    DECK = "deck"  # what is on or in it has its feet within its area
    CANOPY = "canopy"  # food that is on it hangs within its area
    TEXTURE = "texture"  # it is stretched into a strip
    VESSEL = "vessel"  # its contents protrude from the top
    SHELTER = "shelter"  # "under" is on the same ground, below its top
    HEADWEAR = "headwear"  # it rests on the highest part of another thing
    LEDGE = "ledge"  # it has no interior, so "in" means "on"
    STILTED = "stilted"  # the ground line is visible between its legs
    ENCLOSURE = "enclosure"  # what is "in" it is behind it
    SCENERY = "scenery"  # what is "in" it is in front of it
    ROUTE = "route"  # a land thing that goes "over" it is on it
    NECKWEAR = "neckwear"  # it is worn where a body is narrowest
    WEATHER = "weather"  # what is "in" it is below it
    SUBMERSIBLE = "submersible"  # it is in the water if the things near it are
    HANDLE = "handle"  # it is held at its lowest point
    GLOBE = "globe"  # it is the only ground near what is on it
    SAND = "sand"  # the ground of its scene is sand
    SNOW = "snow"


class Profile(NamedTuple):
    """`size` is the longest side in scene units, in which a thing of one metre measures 1."""

    place: Place
    size: float
    features: frozenset[Feature] = frozenset()


_DEFAULT_PROFILE = Profile(Place.GROUND, 1.0)


def get_profile(name: str | None) -> Profile:
    """Return the profile of a category or template. Any other name is a thing of one metre on the ground."""
    return load_catalog().get(normalize_category(name or ""), _DEFAULT_PROFILE)


@cache
def load_catalog() -> dict[str, Profile]:
    """Return the profile of each normalized name."""
    tables = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    members = {Feature(feature): _split_names(names) for feature, names in tables["features"].items()}
    return {
        name: Profile(
            Place(place),
            (int(centimetres) / 100) ** _SIZE_EXPONENT,
            frozenset(feature for feature in members if name in members[feature]),
        )
        for place, names_by_size in tables["places"].items()
        for centimetres, names in names_by_size.items()
        for name in _split_names(names)
    }


def _split_names(text: str) -> list[str]:
    return [normalize_category(name) for name in text.split(",")]
