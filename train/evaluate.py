"""Score a model or files of sketches against real drawings: `python train/evaluate.py --help`."""

from sketchknitter.utils.console import run_command
from sketchknitter_train.evaluation.command import run_evaluation

if __name__ == "__main__":
    run_command(run_evaluation)
