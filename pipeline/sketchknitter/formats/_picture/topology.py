"""How each category's lines enclose its area. Geometry alone cannot tell a trunk from two legs."""

import math
from enum import Enum, auto

from sketchknitter.categories import normalize_category
from sketchknitter.formats._picture.palette import CATEGORY_COLORS


class Topology(Enum):
    """The rule by which `compute_silhouette` closes a drawing."""

    DEFAULT = auto()  # narrow gaps are closed
    UNKNOWN = auto()  # an unlisted name: as DEFAULT, and an outline in one stroke is closed along the ground
    SPINDLY = auto()  # many curved legs or rays, so only the narrowest gaps are closed
    BODIED = auto()  # as DEFAULT, and if that leaves it hollow, each stroke is closed by its chord
    STILTED = auto()  # as SPINDLY, but a wider gap in its body is closed too
    SOLID = auto()  # no legs or rays, so every gap is closed
    STANDING = auto()  # as SOLID, and the lowest stroke ends are joined
    TERRAIN = auto()  # as SOLID, and closed along the bottom of its convex hull
    ARCH = auto()  # as STANDING, without the space under it
    FRONDS = auto()  # as DEFAULT, and the lowest stroke ends are joined
    RING = auto()  # as DEFAULT, without the face at its centre
    WHEELS = auto()  # only its round outlines
    LINES = auto()  # no area

    @property
    def max_gap_ratio(self) -> float:
        """The widest gap that is closed, relative to the diameter of the largest circle behind it."""
        if self in (Topology.SOLID, Topology.STANDING, Topology.TERRAIN, Topology.ARCH):
            return math.inf
        return 0.4 if self in (Topology.SPINDLY, Topology.STILTED) else 0.78


_NAMES = {
    Topology.SPINDLY: """
        animal migration, ant, chandelier, fireworks, headphones, light bulb, mosquito, rain, snowflake, spider,
        island, rain cloud, sled, slide, stethoscope, streetlight, sun, swing set, witch, wizard""",
    Topology.BODIED: """
        bear, camel, cat, cow, crocodile, dog, dragon, duck, elephant, frog, giraffe,
        horse, kangaroo, lion, monkey, mouse, owl,
        panda, penguin, pig, rabbit, raccoon, rhinoceros, sheep, squirrel, teapot, teddy bear, tiger, vase,
        whale, zebra""",
    Topology.STILTED: "bird, flamingo",
    Topology.SOLID: """
        arm, asparagus, banana, baseball bat, beard, boomerang, bread, canoe, circle, cloud, crayon, diamond, ear,
        elbow, finger, foot, hexagon, knee, leg, lightning, marker, nose, octagon, pear, pencil, pillow, potato,
        river, sock, square, toe, triangle, wine bottle""",
    Topology.STANDING: """
        barn, broccoli, cactus, castle, church, door, fire hydrant, fireplace, hand, hospital, house, igloo, jail,
        fence, oven, skyscraper, stove, tent, tree""",
    Topology.TERRAIN: "bush, mountain",
    Topology.ARCH: "rainbow",
    Topology.FRONDS: "palm tree",
    Topology.RING: "bracelet, donut, necklace, ring, wreath",
    Topology.WHEELS: "bicycle",
    Topology.LINES: "ladder, line, ocean, paper clip, spider web, squiggle, stitches, zigzag",
}
_TOPOLOGIES = {name.strip(): topology for topology, names in _NAMES.items() for name in names.split(",")}


def get_topology(category: str | None) -> Topology:
    key = normalize_category(category or "")
    return _TOPOLOGIES.get(key, Topology.DEFAULT if key in CATEGORY_COLORS else Topology.UNKNOWN)
