"""The pipeline that users call."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NoReturn, Unpack

import torch
from diffusers import DiffusionPipeline, SchedulerMixin
from huggingface_hub.utils import validate_repo_id
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from sketchknitter.editing.category import get_sketch_label, predict_category_probs
from sketchknitter.editing.complete import Completing
from sketchknitter.editing.heal import Healing
from sketchknitter.editing.line_style import is_drafted
from sketchknitter.editing.lines import normalize_lines
from sketchknitter.editing.morph import run_morph
from sketchknitter.editing.refine import Refining
from sketchknitter.editing.run import EditFactory, run_edits
from sketchknitter.errors import Capability, MissingCapabilityError
from sketchknitter.hub import model_directory
from sketchknitter.hub.cards import CARD_OPTIONS, save_card, write_card
from sketchknitter.hub.index import resolve_model_directory
from sketchknitter.hub.upload import upload_directory
from sketchknitter.models.classifier import SketchClassifier
from sketchknitter.models.orderer import StrokeOrderer
from sketchknitter.models.quality import MAX_SCORE, MIN_SCORE
from sketchknitter.models.recognizer import RecognizabilityHead
from sketchknitter.models.unet import SketchUNet
from sketchknitter.outputs import OUTPUT_TYPES, SketchPipelineOutput
from sketchknitter.prompts.parser import Categories
from sketchknitter.sampling.batch import Batch, validate_latents
from sketchknitter.sampling.callbacks import CALLBACK_INPUTS, Callback, ProgressEstimate, StepCallback
from sketchknitter.sampling.candidates import get_quality_classifier, validate_candidate_count
from sketchknitter.sampling.components import Components
from sketchknitter.sampling.generation import GenerationOptions
from sketchknitter.sampling.plan import Settings, derive_config_defaults
from sketchknitter.sampling.requests import apply_colors, resolve_things, select_categories
from sketchknitter.sampling.streams import Generators, draw_seeds
from sketchknitter.sampling.swapped import to_sketch_scheduler
from sketchknitter.scenes.generation import SceneOutput, generate_scene
from sketchknitter.scheduler import SketchScheduler
from sketchknitter.sketch import Sketch, validate_sketches
from sketchknitter.templates import list_template_names
from sketchknitter.utils.arguments import validate_count, validate_fraction
from sketchknitter.utils.hardware import select_device
from sketchknitter.variations.drawing import iter_things
from sketchknitter.variations.inputs import prepare_input
from sketchknitter.variations.varying import generate_variations

Sketches = Sketch | Iterable[Sketch]


class SketchKnitterPipeline(DiffusionPipeline):
    """Draws vector sketches by diffusion (Wang et al., 2023)."""

    unet: SketchUNet
    scheduler: SketchScheduler  # or one of diffusers' own, made from this one's config
    classifier: SketchClassifier | None
    recognizer: RecognizabilityHead | None
    orderer: StrokeOrderer | None
    _optional_components = ["classifier", "recognizer", "orderer"]  # noqa: RUF012
    _callback_tensor_inputs = list(CALLBACK_INPUTS)  # noqa: RUF012
    _interrupt = False
    _num_timesteps: int | None = None

    def __init__(
        self,
        unet: SketchUNet,
        scheduler: SketchScheduler | SchedulerMixin,
        classifier: SketchClassifier | None = None,
        recognizer: RecognizabilityHead | None = None,
        orderer: StrokeOrderer | None = None,
    ) -> None:
        if unet is None or scheduler is None:
            raise ValueError("a SketchKnitter pipeline needs a unet and a scheduler")
        super().__init__()
        self.register_modules(
            unet=unet, scheduler=scheduler, classifier=classifier, recognizer=recognizer, orderer=orderer
        )

    @classmethod
    def from_pretrained(
        cls,
        pretrained_model_name_or_path: str | os.PathLike[str] | None = None,
        *,
        device: str | torch.device = "cpu",
        device_map: str | None = None,
        dtype: torch.dtype | None = None,
        torch_dtype: torch.dtype | None = None,
        subfolder: str | None = None,
        revision: str | None = None,
        token: str | bool | None = None,
        cache_dir: str | os.PathLike[str] | None = None,
        local_files_only: bool = False,
        force_download: bool = False,
        use_safetensors: bool | None = None,
        variant: str | None = None,
        low_cpu_mem_usage: bool = True,
        trust_remote_code: bool = False,
        **overrides: Any,
    ) -> SketchKnitterPipeline:
        """Load the bundled model, a directory or a Hub id. None of its code is run, even with `trust_remote_code`.

        Without a `dtype`, the U-Net is float16 on a GPU. On a CPU it is float32, and works in bfloat16 if that is fast.
        A component that is given, such as `scheduler=...` or `orderer=None`, takes the place of the saved one.
        """
        if unknown := overrides.keys() - model_directory.COMPONENT_CLASSES.keys():
            raise TypeError(f"from_pretrained() got an unexpected keyword argument {min(unknown)!r}")
        model_directory.require_plain_safetensors(use_safetensors, variant)
        dtype = dtype or torch_dtype
        if not isinstance(dtype, torch.dtype | None):
            raise TypeError(f"dtype must be one torch.dtype, such as torch.float32, got {dtype!r}")
        if device_map is not None:
            device = select_device() if device_map in ("balanced", "auto") else device_map  # one device holds it all

        path = resolve_model_directory(
            pretrained_model_name_or_path,
            subfolder=subfolder,
            revision=revision,
            token=token,
            cache_dir=cache_dir,
            local_files_only=local_files_only,
            force_download=force_download,
        )
        loaded = model_directory.load_components(path, skip=overrides, dtype=dtype, low_cpu_mem_usage=low_cpu_mem_usage)
        pipe = cls(**loaded, **overrides).to(device)
        if dtype is None and pipe.device.type == "cuda" and "unet" in loaded:
            pipe.unet.half()
        if isinstance(loaded.get("scheduler"), SketchScheduler):
            pipe.scheduler.register_to_config(**derive_config_defaults(pipe.build_components().capabilities))
        return pipe

    def save_pretrained(
        self,
        save_directory: str | os.PathLike[str],
        safe_serialization: bool = True,
        variant: str | None = None,
        *,
        push_to_hub: bool = False,
        repo_id: str | None = None,
        model_card: bool = False,
        **options: Any,
    ) -> None:
        """Write the model to a directory, as JSON and safetensors.

        With `push_to_hub`, also upload it to `repo_id`, which by default is the directory's name.
        With `model_card`, also write a card, unless a user wrote or edited the directory's. It takes `training`,
        `evaluation` and `license` as `push_to_hub` does.
        """
        card_options = {name: options[name] for name in CARD_OPTIONS if model_card and name in options}
        if (unknown := options.keys() - card_options.keys()) and not push_to_hub:
            raise TypeError(f"save_pretrained() got an unexpected keyword argument {min(unknown)!r}")
        model_directory.require_plain_safetensors(safe_serialization, variant)
        model_directory.save_components(self.components, Path(save_directory))
        if model_card:
            save_card(self, Path(save_directory), repo_id, **card_options)
        if push_to_hub:
            self.push_to_hub(repo_id or Path(save_directory).resolve().name, **options)

    def push_to_hub(
        self,
        repo_id: str,
        commit_message: str | None = None,
        private: bool | None = True,
        token: str | None = None,
        create_pr: bool = False,
        safe_serialization: bool = True,
        variant: str | None = None,
        *,
        training: str | os.PathLike[str] | None = None,
        evaluation: str | os.PathLike[str] | None = None,
        license: str | None = None,
    ) -> str:
        """Upload the weights, a sheet of samples and a model card. Return the repository's or pull request's address.

        Unless `private` is false, a new repository is private and a public one is refused. The card is filled from a
        run's `training.json` and an evaluation's `results.json`, if those are given. It states a `license`, such as
        "cc-by-4.0", only if one is given or was stated before. A card whose text was edited on the Hub keeps it.
        """
        validate_repo_id(repo_id)
        training_path, evaluation_path = (Path(file) if file else None for file in (training, evaluation))
        with tempfile.TemporaryDirectory() as temporary:
            path = Path(temporary)
            self.save_pretrained(path, safe_serialization, variant)
            write_card(self, path, repo_id, training_path, evaluation_path, license)
            return upload_directory(
                path,
                repo_id,
                private is not False,
                token,
                commit_message=commit_message,
                create_pr=create_pr,
                overriding_card_keys=["license"],
            )

    def enable_model_cpu_offload(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError(
            "CPU offload is not supported, since the model takes under 100 MB: use pipe.to(device)"
        )

    enable_sequential_cpu_offload = enable_group_offload = enable_model_cpu_offload

    @property
    def categories(self) -> list[str]:
        """What the model has learned to draw."""
        return list(self.unet.config.categories)

    @property
    def template_categories(self) -> list[str]:
        """What can also be requested, and is drawn from a template: the bundled ones and the user's own."""
        return list_template_names(self.categories)

    @property
    def interrupt(self) -> bool:
        """Whether a callback has stopped the drawing, by setting `pipe._interrupt = True` as in diffusers."""
        return self._interrupt

    @property
    def num_timesteps(self) -> int | None:
        """The number of steps in the latest drawing, or `None` with the shortcut, where each sketch finds its own."""
        return self._num_timesteps

    @torch.no_grad()
    def __call__(
        self,
        category: Categories = None,
        num_sketches: int = 1,
        *,
        prompt: Categories = None,
        num_images_per_prompt: int | None = None,
        neatness: float | None = None,
        detail: float | None = None,
        whole: bool = False,
        num_candidates: int = 1,
        generator: Generators = None,
        latents: Tensor | None = None,
        output_type: str = "sketch",
        return_dict: bool = True,
        return_paths: bool = False,
        batch_size: int | None = None,
        callback_on_step_end: Callback | None = None,
        callback_on_step_end_tensor_inputs: Sequence[str] | None = None,
        **settings: Unpack[Settings],
    ) -> SketchPipelineOutput:
        """Draw sketches. Settings left as `None` take the model's defaults, from `scheduler.config`.

        Args:
            category: a name or a few everyday words, a list of those, or `None` to draw anything.
                One of `template_categories` is a bent and redrawn template, and its result has `from_template`.
            num_sketches: how many to draw for each name.
            prompt: diffusers' name for `category`.
            num_images_per_prompt: diffusers' name for `num_sketches`.
            neatness: from 0, which draws as the data set's players did, to 1, which is neatest and least varied.
                It sets the defaults of the settings below, so any of those that is given wins.
            detail: from 0 for the category's shortest drawings to 1 for its longest. The default is a mix.
            whole: draw every animal with its body. By default, some are only a head.
            num_candidates: draw so many for each sketch, and keep the one with the highest predicted quality.
            generator: the source of randomness, or a list with one for each sketch.
            num_inference_steps: denoising steps for each sketch.
            schedule: "linear" or "quadratic" for any number of ordinary steps; "truncated" for a few that leave out
                the noisiest timesteps; "leap" for the long steps that a model may have learned; "hybrid" for one leap
                and then ordinary steps; or "shortcut" to let each sketch find its own.
            timesteps: decreasing timesteps, to take in place of a schedule.
            skip: the shortcut's step, in thousandths of the way, while recognizability is below `threshold`.
            stride: its step otherwise.
            threshold: a probability.
            spacing: how that way maps to timesteps: "quadratic", or "linear" as in the paper.
            guidance_scale: above 1, sketches are more typical of their category and less varied.
            eta: the fraction of fresh noise in each step, from 0 (DDIM) to 1 (DDPM).
            solver_order: 1 is DDIM, and 2 extrapolates from the step before, which is better in few steps.
            latents: the noise to start from (sketches, points, 3), whose number of points the sketches then have.
            output_type: "pil", "np" or "pt" for images, or "latent" for the denoised rows (sketches, longest, 3).
                They become the output's `images` and its first entry, which is otherwise its `sketches`.
            return_dict: if false, the output is a plain tuple.
            return_paths: also give each sketch's timesteps, recognizability and intermediate sketches.
            batch_size: how many candidates are in work at once. It changes memory use, and not the sketches,
                unless a swapped scheduler draws its own noise, as Euler ancestral does.
            callback_on_step_end: called as `(pipe, step, timesteps, state)` after each step of each batch. It may
                return a dictionary with other `latents`. If it sets `pipe._interrupt`, the call returns the sketches
                as they stand, without those of later batches.
            callback_on_step_end_tensor_inputs: what `state` holds. The default is all of: the noisy `latents`, the
                `pred_original_sample`, the `sketches` as they stand, and their `indices` in the result.
        """
        if prompt is not None and category is not None:
            raise ValueError("prompt is another name for category, so give one or the other")
        if num_images_per_prompt is not None:
            if num_sketches != 1:
                raise ValueError("num_images_per_prompt is another name for num_sketches, so give one or the other")
            num_sketches = num_images_per_prompt
        things = resolve_things(category if prompt is None else prompt, num_sketches, self._list_known_names())
        seeds = draw_seeds(generator, len(things))
        names = select_categories(things, seeds)
        learned_names = {None, *self.categories}.intersection(names)
        if template := next((name for name in names if name not in learned_names), None):
            _validate_template_options(template, latents, output_type, settings)
        validate_candidate_count(num_candidates)
        if num_candidates > 1:
            get_quality_classifier(self.classifier, learned_names)
        if latents is not None:
            validate_latents(latents, self.unet, len(names))
            if detail is not None:
                raise ValueError("latents set the number of points, as detail does, so give one or the other")
            if num_candidates > 1:
                raise ValueError(f"latents start one candidate for each sketch, got num_candidates={num_candidates}")
        if output_type not in OUTPUT_TYPES:
            raise ValueError(f"unknown output_type {output_type!r}; choose from {', '.join(OUTPUT_TYPES)}")
        callback = None
        if callback_on_step_end is not None:
            callback = StepCallback(callback_on_step_end, callback_on_step_end_tensor_inputs)

        components = self.build_components()
        plan = components.build_plan(settings, components.scheduler.config.neatness if neatness is None else neatness)
        options = GenerationOptions(detail, whole, num_candidates, latents, batch_size, return_paths)
        self._interrupt, self._num_timesteps = False, None if plan.shortcut else len(plan.steps)
        progress = ProgressEstimate(len(names))

        def on_step_end(step_index: int, timesteps: Tensor, batch: Batch, indices: list[int]) -> bool:
            if callback:
                callback(self, step_index, timesteps, batch, indices)
            bar.update(progress.update_percentage(batch, indices) - bar.n)
            return self.interrupt

        output, denoised = SketchPipelineOutput([], [], [] if return_paths else None), []
        output.smooth = True
        with self.progress_bar(total=100) as bar:
            for sketch, step_count, path, rows in iter_things(components, names, seeds, plan, options, on_step_end):
                output.append_result(sketch, step_count, path)
                if output_type == "latent":
                    denoised.append(rows)
        apply_colors(output.sketches, things)
        if output_type != "sketch":
            images = pad_sequence(denoised, batch_first=True) if denoised else output.render_images(output_type)
            output.set_images(images)
        return output if return_dict else output.to_tuple()

    @torch.no_grad()
    def generate_scene(
        self,
        text: str,
        *,
        page: str | None = None,
        aspect: float | None = None,
        ground: bool = True,
        neatness: float | None = None,
        num_candidates: int | None = None,
        generator: Generators = None,
        **settings: Unpack[Settings],
    ) -> SceneOutput:
        """Draw the things in `text` as one picture: a sketch for each, back to front, in the page's coordinates.

        Nouns that cannot be drawn are listed in the result's `unknown`. The other arguments are as in `__call__`.

        Args:
            page: a paper size such as "a4" or "297x210", whose proportions the scene takes.
            aspect: the width divided by the height, in place of `page`. The default is 4 / 3.
            ground: draw a line behind the things, at which the ground, floor or water begins.
            num_candidates: each thing is the best of so many. By default, animals get more than other things.
        """
        return generate_scene(
            self.build_components(),
            text,
            generator,
            page=page,
            aspect=aspect,
            ground=ground,
            neatness=neatness,
            num_candidates=num_candidates,
            settings=settings,
        )

    @torch.no_grad()
    def generate_variations(
        self,
        sketches: Sketches,
        category: Categories = None,
        num_sketches: int = 4,
        strength: float = 0.5,
        *,
        neatness: float | None = None,
        generator: Generators = None,
        **settings: Unpack[Settings],
    ) -> SketchPipelineOutput:
        """Draw more sketches like these. Each result has its input's coordinates.

        A sketch of a learned category keeps its pose and gets new details. Any other drawing, such as an icon, and
        any that is too large for the U-Net, keeps all of its lines, which are bent and redrawn as if by hand.

        Args:
            sketches: one sketch or several.
            category: a name, a name for each sketch, or `None` for each sketch's own. A sketch without one is taken
                for a learned category only if it is hand-drawn and the classifier is all but certain.
                A template name keeps all lines.
            num_sketches: how many results to give for each sketch, side by side.
            strength: from 0, which returns copies, to 1, which changes the most.
            neatness: as in `__call__`.
            generator: the source of randomness, or a list with one for each result.
            settings: the sampling settings of `__call__`, except `timesteps` and the shortcut's.
        """
        validate_count("the number of sketches", num_sketches)
        validate_fraction("strength", strength)
        if settings.get("timesteps") is not None:
            raise ValueError(f"strength sets the timesteps of a variation, got timesteps={settings['timesteps']}")
        sketches = _validate_sketches(sketches)
        if not sketches:
            return SketchPipelineOutput([], [])
        components, names = self.build_components(), self._parse_names(category, len(sketches))
        plan = components.build_plan(settings, components.scheduler.config.neatness if neatness is None else neatness)
        lines = [normalize_lines(sketch) for sketch in sketches]
        inputs = map(partial(prepare_input, components), sketches, lines, names, map(is_drafted, lines))
        repeated = [one for one in inputs for _ in range(num_sketches)]
        return generate_variations(components, repeated, draw_seeds(generator, len(repeated)), strength, plan)

    def heal(
        self,
        sketches: Sketches,
        category: Categories = None,
        num_sketches: int = 1,
        *,
        strokes: Iterable[int] | None = None,
        temperature: float = 0.2,
        gaps_only: bool = False,
        method: str | None = None,
        generator: Generators = None,
        **settings: Unpack[Settings],
    ) -> SketchPipelineOutput:
        """Fill in what is missing. Each result has its input's strokes, untouched, and then the new ones.

        Args:
            sketches: one sketch or several, in any coordinates. Results lie on top of them.
            category: a name, a name for each sketch, or `None` for each sketch's own, which is inferred if the model
                does not know it or it came from a file's name. Each result's `category` is the one used.
            num_sketches: how many results to give for each sketch, side by side.
            strokes: the indices of the strokes to edit. By default, every object is edited, each in its own frame.
            temperature: from 0, which gives the likeliest repair, to 1, which gives the most varied ones.
            gaps_only: only join loose ends. Otherwise, a plainly damaged drawing of a certain category may gain parts.
            method: "trained", the default where the model has learned to edit; or the paper's perceptual guidance,
                which draws everything anew, with the classifier's features ("paper") or with VGG's ("paper-vgg").
            generator: the source of randomness, or a list with one for each result.
            settings: the sampling settings of `__call__`. Each task has its own defaults.
        """
        validate_fraction("temperature", temperature)
        if gaps_only and (method not in (None, "trained") or not self.unet.config.editing):
            raise ValueError("gaps_only requires the trained method, since the paper's method draws everything anew")
        task = partial(Healing, temperature=temperature, gaps_only=gaps_only)
        return self.edit(
            task, sketches, category, num_sketches, strokes=strokes, method=method, generator=generator, **settings
        )

    def refine(
        self,
        sketches: Sketches,
        category: Categories = None,
        num_sketches: int = 1,
        *,
        strokes: Iterable[int] | None = None,
        strength: float = 0.5,
        method: str | None = None,
        generator: Generators = None,
        **settings: Unpack[Settings],
    ) -> SketchPipelineOutput:
        """Redraw a shaky or distorted sketch, stroke for stroke. The other arguments are as in `heal`.

        `strength` runs from 0, which leaves the sketch alone, to 1, which redraws it freely.
        """
        validate_fraction("strength", strength)
        task = partial(Refining, strength=strength)
        return self.edit(
            task, sketches, category, num_sketches, strokes=strokes, method=method, generator=generator, **settings
        )

    def complete(
        self,
        sketches: Sketches,
        category: Categories = None,
        num_sketches: int = 1,
        *,
        strokes: Iterable[int] | None = None,
        neatness: float | None = None,
        generator: Generators = None,
        **settings: Unpack[Settings],
    ) -> SketchPipelineOutput:
        """Keep these strokes exactly, and draw the rest of the object that was drawn last.

        `neatness` is as in `__call__`, and the other arguments are as in `heal`.
        A drawing that looks finished gains nothing, unless a `category` is asked for.
        """
        if neatness is None:
            neatness = self.build_components().scheduler.config.neatness
        task = partial(Completing, neatness=neatness)
        return self.edit(
            task, sketches, category, num_sketches, strokes=strokes, method="trained", generator=generator, **settings
        )

    @torch.no_grad()
    def edit(
        self,
        task: EditFactory,
        sketches: Sketches,
        category: Categories = None,
        num_sketches: int = 1,
        *,
        strokes: Iterable[int] | None = None,
        method: str | None = None,
        generator: Generators = None,
        **settings: Unpack[Settings],
    ) -> SketchPipelineOutput:
        """Run any task, which is a subclass of `editing.prepare.Edit`. The other arguments are as in `heal`."""
        validate_count("the number of sketches", num_sketches)
        sketches = _validate_sketches(sketches)
        if not sketches:
            return SketchPipelineOutput([], [])
        names, components = self._parse_names(category, len(sketches)), self.build_components()
        return run_edits(components, task, sketches, names, num_sketches, strokes, method, generator, settings)

    @torch.no_grad()
    def morph(
        self,
        first: Sketch,
        last: Sketch,
        frames: int = 16,
        category: Categories = None,
        *,
        generator: torch.Generator | None = None,
        **settings: Unpack[Settings],
    ) -> SketchPipelineOutput:
        """Go from one drawing to another through plausible ones. The first and last of the frames are the inputs.

        `category` is a name, a name for each of the two, or `None` to infer them.
        """
        validate_count("the number of frames", frames)
        if frames < 2:
            raise ValueError(f"a morph has at least 2 frames, which are its inputs, got frames={frames}")
        ends, names = _validate_sketches([first, last]), self._parse_names(category, 2)
        return run_morph(self.build_components(), ends, names, frames, generator, settings)

    @torch.no_grad()
    def recognize(
        self, sketches: Sketches, top_k: int = 5, *, unfinished: bool = False
    ) -> list[list[tuple[str, float]]]:
        """Return, for each sketch, the likeliest categories with their probabilities, best first.

        The probabilities of all the categories sum to that of the drawing being a doodle, and not writing or a page.
        With `unfinished`, a model that has learned to edit guesses as it would to heal or complete the sketch.
        """
        validate_count("top_k", top_k)
        sketches = _validate_sketches(sketches)
        if not sketches:
            return []
        if unfinished and self.unet.config.editing and self.categories:
            names, components, codec = self.categories, self.build_components(), self.unet.codec
            if_damaged, doodle_probs = predict_category_probs(components, [Healing(one, codec) for one in sketches])
            if_begun, _ = predict_category_probs(components, [Completing(one, codec) for one in sketches])
            probs = (if_damaged + if_begun) / 2
        elif self.classifier is None:
            raise MissingCapabilityError("recognizing sketches", Capability.CLASSIFIER)
        else:
            probs, features = self.classifier.classify_sketches(sketches)
            names, doodle_probs = self.classifier.config.categories, self.classifier.predict_doodle_probs(features)
        best = (probs * doodle_probs[:, None]).topk(min(top_k, len(names)))
        return [
            [(names[index], probability) for index, probability in zip(indices, values, strict=True)]
            for indices, values in zip(best.indices.tolist(), best.values.tolist(), strict=True)
        ]

    def predict_quality(self, sketches: Sketches, category: Categories = None) -> list[float]:
        """Return a score for each sketch, from 1 (garbled) through 3 (acceptable) to 5 (delightful).

        `category` is what the sketches should show: a name, a name for each, or `None` for each sketch's own.
        A sketch without a known category of its own is scored as the category that it most resembles.
        """
        sketches = _validate_sketches(sketches)
        if not sketches:
            return []
        requested = self._parse_names(category, len(sketches))
        classifier = get_quality_classifier(self.classifier, requested)
        names = [
            name or self.unet.get_category_name(get_sketch_label(self.unet, sketch))
            for name, sketch in zip(requested, sketches, strict=True)
        ]
        scores, _ = classifier.predict_quality(sketches, [classifier.find_column(name) for name in names])
        return scores.clamp(MIN_SCORE, MAX_SCORE).tolist()

    def build_components(self) -> Components:
        """Return the components as they are now, for one call."""
        swapped = None if isinstance(self.scheduler, SketchScheduler) else self.scheduler
        scheduler = self.scheduler if swapped is None else to_sketch_scheduler(swapped)
        return Components(self.unet, scheduler, self.classifier, self.recognizer, self.orderer, swapped)

    def _list_known_names(self) -> list[str]:
        return self.categories + self.template_categories

    def _parse_names(self, category: Categories, count: int) -> list[str | None]:
        """Return a category or template name for each of `count` sketches, from one text for all or one for each."""
        is_shared = category is None or isinstance(category, str)
        things = resolve_things(category, count if is_shared else 1, self._list_known_names())
        if len(things) != count:
            raise ValueError(f"got {len(things)} categories for {count} sketches")
        if group := next((thing for thing in things if thing and thing.choices), None):
            raise ValueError(f"category must name one thing, such as {group.category!r}, got the group {group.text!r}")
        return [thing and thing.category for thing in things]


def _validate_template_options(name: str, latents: Tensor | None, output_type: str, settings: Settings) -> None:
    """Refuse the options that apply only to sketches that start from noise."""
    is_set = {
        "latents": latents is not None,
        "timesteps": settings.get("timesteps") is not None,
        "output_type='latent'": output_type == "latent",
    }
    if option := next(filter(is_set.get, is_set), None):
        raise ValueError(f"{name!r} is drawn from a template, which takes no {option}")


def _validate_sketches(sketches: Sketches) -> list[Sketch]:
    listed = [sketches] if isinstance(sketches, Sketch) else list(sketches)
    validate_sketches(listed)
    return listed
