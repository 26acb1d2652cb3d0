"""The demo: `python app.py`."""

from sketchknitter_space import launch_demo

if __name__ == "__main__":
    launch_demo()
