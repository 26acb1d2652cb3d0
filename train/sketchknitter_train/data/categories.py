"""The categories of Quick, Draw!, and the sets of them that papers use."""

from importlib.resources import files

CATEGORIES = (files(__package__) / "categories.txt").read_text().splitlines()

PAPER_TEN = ("moon", "airplane", "fish", "umbrella", "train", "spider", "shoe", "apple", "lion", "bus")
# SketchHealer's categories: those that are not among the ten, and all of them.
HEALER_ELEVEN = (
    *("cat", "angel", "alarm clock", "butterfly", "belt", "cake", "clock", "eye", "pig", "sheep"),
    "The Great Wall of China",
)
HEALER_SEVENTEEN = (*HEALER_ELEVEN, "airplane", "apple", "bus", "fish", "spider", "umbrella")

# The hardest categories: any malformed part of a face or limb is visible.
CREATURES = (
    *("bear", "bee", "bird", "camel", "cat", "cow", "crab", "crocodile", "dog", "dolphin"),
    *("dragon", "duck", "elephant", "flamingo", "frog", "giraffe", "hedgehog", "horse", "kangaroo", "lion"),
    *("lobster", "mermaid", "monkey", "mouse", "owl", "parrot", "penguin", "pig", "rabbit", "raccoon"),
    *("rhinoceros", "scorpion", "shark", "sheep", "squirrel", "swan", "teddy-bear", "tiger", "whale", "zebra"),
)
# The animals that people often draw as a head alone.
OFTEN_HEAD_ONLY = (
    *("bear", "cat", "crocodile", "dog", "elephant", "frog", "lion"),
    *("monkey", "mouse", "pig", "rabbit", "raccoon", "tiger"),
)
