"""The SketchKnitter demo. It needs the `demo` extra."""

import os

if os.environ.get("SPACES_ZERO_GPU"):
    # Importing `spaces` fails once torch has initialized CUDA, which importing diffusers triggers.
    import spaces  # noqa: F401

from sketchknitter_space.app import build_demo, launch_demo

__all__ = ["build_demo", "launch_demo"]
