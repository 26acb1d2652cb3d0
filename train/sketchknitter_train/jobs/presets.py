"""Named training configurations for the U-Net."""

from dataclasses import dataclass, field, replace
from typing import Any

from sketchknitter.models.tasks import Task
from sketchknitter_train.data.categories import CREATURES, HEALER_ELEVEN, OFTEN_HEAD_ONLY, PAPER_TEN
from sketchknitter_train.engine.job import Optimization


@dataclass(frozen=True)
class Preset:
    """A network, its noise distribution and its optimization. `unet` and `scheduler` override config defaults."""

    optimization: Optimization
    unet: dict[str, Any] = field(default_factory=dict)
    scheduler: dict[str, Any] = field(default_factory=dict)
    conditional: bool = True
    category_dropout: float = 0.1
    guided_fraction: float = 0.6  # of the examples with a category, which get a guidance scale up to `max_guidance`
    repeats: dict[str, int] = field(default_factory=dict)  # of a category's drawings per epoch; the default is 1
    uniform_fraction: float = 0.08  # of the timesteps; the others have a normally distributed log-SNR
    log_snr_mean: float = 1.0
    log_snr_std: float = 2.4
    pen_weight: float = 0.0  # the gamma of Eq. 10
    noise_sample_count: int = 1  # noisy copies of each drawing in a batch; above 1, the CPU keeps up with a GPU
    fine_tunes: bool = False  # augments the drawings, and replays the categories that they lack
    # If above 0, each batch fills this many packed rows, and a GPU compiles its step. Excess drawings are dropped.
    packed_row_count: int = 0
    increases_depth: bool = False  # of the initial model, to `unet["depths"]`
    ranks_only: bool = False  # trains only the inputs that depend on ranks
    ranked_fraction: float = 0.0  # of the examples, which are conditioned on (mostly top) ranks, with their own tasks
    # Ranked examples come from about this many of each label's top drawings, or from the top third if None.
    top_count: int | None = None
    tunes_quality: bool = False  # adds the U-Net's `quality_tuned` inputs
    whole_categories: tuple[str, ...] = ()  # with `tunes_quality`, those in the data get a whole-body label
    transformed_fraction: float = 0.0  # of the drawings, which are mirrored or skewed, as recorded in their traits
    task_fractions: dict[Task, float] = field(  # tasks that the U-Net's config does not support are ignored
        default_factory=lambda: {Task.GENERATE: 0.64, Task.HEAL: 0.17, Task.REFINE: 0.09, Task.COMPLETE: 0.1}
    )


_UNDERSAMPLED_CATEGORIES = ("beard", "blackberry", "camouflage", "grapes", "hurricane", "panda", "tornado")

PRESETS = {
    # The bundled model, for a GPU.
    "release": Preset(
        Optimization(
            steps=35_500, batch_size=700, weight_decay=0.05, warmup_steps=200, anneal_share=0.7, ema_decay=0.999
        ),
        unet={
            "widths": (96, 192, 384),
            "depths": (1, 1, 5),
            "condition_width": 160,
            "max_guidance": 4.0,
            "editing": True,
            "tidy_depth": 2,
        },
        task_fractions={Task.GENERATE: 0.52, Task.TIDY: 0.1, Task.HEAL: 0.2, Task.REFINE: 0.1, Task.COMPLETE: 0.08},
        guided_fraction=0.5,
        # The most requested categories, and those with few drawings in the training sample.
        repeats=dict.fromkeys(HEALER_ELEVEN + PAPER_TEN + _UNDERSAMPLED_CATEGORIES, 2),
        noise_sample_count=6,
        packed_row_count=880,
    ),
    # Ten or twenty categories in an hour or two on a CPU.
    "default": Preset(
        Optimization(steps=7000, batch_size=384, learning_rate=3e-3, anneal_share=0.55),
        unet={"max_guidance": 4.0, "editing": True},
    ),
    # A few categories in a few minutes.
    "small": Preset(
        Optimization(steps=6000, batch_size=128, ema_decay=0.995),
        unet={"widths": (64, 128), "depths": (1, 4), "condition_width": 96, "max_guidance": 4.0},
    ),
    # New categories for a trained model, from a few hundred drawings.
    "fine-tune": Preset(
        Optimization(
            steps=3000,
            batch_size=64,
            learning_rate=6e-4,
            weight_decay=0,
            warmup_steps=20,
            ema_decay=0.98,
            watch_steps=100,
        ),
        guided_fraction=0.4,
        fine_tunes=True,
    ),
    # The bundled model's input for ranks, which a CPU learns in a quarter of an hour.
    "release-ranks": Preset(
        Optimization(steps=1500, learning_rate=1e-2, muon=False, warmup_steps=10, anneal_share=0.7, ema_decay=0.98),
        ranks_only=True,
        ranked_fraction=1.0,
        guided_fraction=0,
    ),
    # The bundled model's quality tuning, which a CPU does in an hour or two. Sampling without ranks is unchanged.
    "release-quality": Preset(
        Optimization(steps=2500, learning_rate=1e-3, muon=False, warmup_steps=10, anneal_share=0.9, ema_decay=0.99),
        repeats=dict.fromkeys(HEALER_ELEVEN + PAPER_TEN, 2)
        | dict.fromkeys(CREATURES, 4)
        | dict.fromkeys(("cat", "dog", "pig"), 10),
        guided_fraction=0.25,
        uniform_fraction=0.02,
        log_snr_mean=-0.2,
        log_snr_std=1.8,
        ranks_only=True,
        ranked_fraction=1.0,
        top_count=100,
        tunes_quality=True,
        whole_categories=OFTEN_HEAD_ONLY,
    ),
    # Wang et al. (2023). The paper gives no learning rate, step count or pen loss weight.
    "paper": Preset(
        Optimization(steps=200_000, batch_size=512, learning_rate=3e-4, muon=False, anneal_share=0.1, ema_decay=0.9995),
        unet={
            "widths": (128, 192, 256, 256),
            "depths": (2, 2, 2, 3),
            "expansion": 1,
            "attention": False,
            "pen_head": True,
            "offsets": True,
            "max_length": 96,
            "length_step": 96,
        },
        scheduler={
            "prediction_type": "epsilon",
            "schedule": "linear",
            "num_inference_steps": 30,
            "solver_order": 1,
            "skip": 50,
            "stride": 1,
            "threshold": 0.2,
            "neatness": 0,
        },
        conditional=False,
        uniform_fraction=1.0,
        pen_weight=0.1,
    ),
}

# The paper's model on a CPU, where smaller batches at a higher rate learn more from each example.
PRESETS["paper-cpu"] = replace(
    PRESETS["paper"],
    optimization=replace(
        PRESETS["paper"].optimization, steps=9000, batch_size=64, learning_rate=1e-3, anneal_share=0.7
    ),
)

# The paper's network, trained with Muon, and mostly at the timesteps that determine a drawing's shape.
PRESETS["paper-muon"] = replace(
    PRESETS["paper"],
    optimization=Optimization(steps=11_000, learning_rate=3e-3, weight_decay=0.04, anneal_share=0.7),
    uniform_fraction=0.15,
    log_snr_mean=2.0,
)

# The bundled model's teacher, a deeper copy of the bundled model, for a GPU.
PRESETS["release-large"] = replace(
    PRESETS["release"],
    optimization=replace(
        PRESETS["release"].optimization, steps=18_000, batch_size=850, learning_rate=1.6e-3, anneal_share=0.85
    ),
    unet={"depths": (2, 2, 12)},
    increases_depth=True,
    task_fractions={Task.GENERATE: 0.46, Task.HEAL: 0.3, Task.REFINE: 0.13, Task.COMPLETE: 0.11},
    category_dropout=0.22,
    guided_fraction=0.4,
    repeats=PRESETS["release"].repeats | dict.fromkeys(CREATURES, 3),
    ranked_fraction=0.55,
    top_count=700,
    tunes_quality=True,
    whole_categories=OFTEN_HEAD_ONLY,
    transformed_fraction=0.3,
    noise_sample_count=4,
    packed_row_count=720,
)
