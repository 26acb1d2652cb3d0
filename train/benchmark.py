"""Time a model: `python train/benchmark.py --help`."""

from sketchknitter.utils.console import run_command
from sketchknitter_train.benchmarks.pipeline import run_benchmark

if __name__ == "__main__":
    run_command(run_benchmark)
