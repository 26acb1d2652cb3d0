"""Compare sources of sketches in a blind visual test: `python train/blind_sheets.py --help`."""

from sketchknitter.utils.console import create_app, run_app
from sketchknitter_train.evaluation.blind_command import draw_sheets, print_kept_fractions, print_score_summary

if __name__ == "__main__":
    description = "Compare sources of sketches visually: draw shuffled sheets, label them, and then score the labels."
    app = create_app(description)
    app.command("draw")(draw_sheets)
    app.command("score")(print_kept_fractions)
    app.command("summarize")(print_score_summary)
    run_app(app)
