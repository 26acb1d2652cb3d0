// The "Morph" tab. Each of its two keyframes is generated from a prompt, or taken from the gallery or the canvas.

import { createAction } from "./actions.js";
import { openTab, saveTabState } from "./router.js";
import { createChoice, openDialog } from "./dialog.js";
import { addSubmitHandler, config, createElement, findElement } from "./dom.js";
import { getCanvasSketch } from "./draw.js";
import { createTemplateBadge, renderSketch } from "./render.js";
import { Player } from "./player.js";
import { bindDownload } from "./download.js";
import { callEndpoint } from "./server.js";
import { store } from "./store.js";
import { bindBrowseButton, callWithPrompt, getKnownCategory } from "./categories.js";

const FRAME_COUNT = 20;
const SEED = 0; // fixed, so that the same keyframes give the same morph

let frames = [];
let gallery = [];

class Keyframe {
  sketch = null;
  seed = null; // set only if `sketch` was generated from a prompt
  words = ""; // the field's text when `sketch` was set
  needsGeneration = false;

  constructor(name, defaultCategory) {
    this.form = findElement(`#${name}`);
    this.form.append(findElement("#end").content.cloneNode(true));
    this.field = this.form.elements.category;
    Object.assign(this, { name, defaultCategory, title: this.form.ariaLabel });

    const regenerateSketch = () => {
      this.requestSketch(null);
      runMorph();
    };
    addSubmitHandler(this.form, regenerateSketch);
    bindBrowseButton(this.field, regenerateSketch);
    this.form.elements.choose.onclick = () => this.#showDrawingDialog();
    this.form.querySelector("figcaption").textContent = this.title;
  }

  requestSketch(seed) {
    Object.assign(this, { seed, needsGeneration: true });
  }

  async generateIfNeeded(signal) {
    if (this.field.value.trim() !== this.words && !this.needsGeneration) this.requestSketch(null);
    if (!this.needsGeneration) return;
    const words = this.field.value.trim();
    const { sketches, seed } = await callWithPrompt(this.field, "generate", { seed: this.seed }, signal);
    const typedText = this.field.value;
    this.setSketch(sketches[0], seed);
    if (typedText.trim() !== words) this.field.value = typedText; // typed during the request
  }

  setSketch(sketch, seed = null) {
    Object.assign(this, { sketch, seed, words: sketch.category ?? "", needsGeneration: false });
    this.field.value = this.words;
    const badges = sketch.from_template ? [createTemplateBadge()] : [];
    this.form.querySelector(".paper").replaceChildren(renderSketch(sketch), ...badges);
    const name = sketch.category ?? (seed === null ? "your drawing" : "anything");
    this.form.querySelector("figcaption").textContent = `${this.title}: ${name}`;
  }

  selectSketch(sketch) {
    this.setSketch(sketch);
    runMorph();
  }

  #showDrawingDialog() {
    const cards = gallery.map((sketch) => createChoice(sketch, sketch.category, () => this.selectSketch(sketch)));
    if (store.drawing.strokes.length) {
      const canvasSketch = getCanvasSketch();
      cards.unshift(createChoice(canvasSketch, "Your drawing", () => this.selectSketch(canvasSketch)));
    }
    const emptyMessage = "There is nothing to choose yet. Generate a gallery, or draw something.";
    const content = cards.length ? createElement("div", { className: "grid" }, ...cards) : emptyMessage;
    openDialog(`${this.title} which drawing?`, content);
  }
}

const keyframes = [
  new Keyframe("from", config.featured[0]),
  new Keyframe("to", config.featured[5] ?? config.featured.at(-1)),
];
const showFrame = (index) => findElement("#frame").replaceChildren(renderSketch(frames[index]));
const player = new Player(findElement("#morph .player"), 110, showFrame);

const runMorph = createAction(findElement("#frame"), async (signal, { isNew = true } = {}) => {
  player.pause();
  findElement("#save-gif").disabled = true;
  for (const keyframe of keyframes) await keyframe.generateIfNeeded(signal);
  const [first, last] = keyframes.map((keyframe) => keyframe.sketch);
  const category = [first, last].map(getKnownCategory);
  const parameters = { first: first.strokes, last: last.strokes, category, frames: FRAME_COUNT, seed: SEED };
  const { sketches } = await callEndpoint("morph", parameters, signal);

  frames = [first, ...sketches.slice(1, -1), last];
  player.loadFrames(frames.length);
  findElement("#save-gif").disabled = false;
  saveKeyframes(isNew);
});

// A keyframe without a seed is too large for the URL, so it goes in history.state. A link regenerates its category.
function saveKeyframes(isNew) {
  const [settings, extra] = [{}, {}];
  for (const { name, sketch, seed } of keyframes) {
    settings[name] = sketch.category;
    settings[`${name}-seed`] = seed;
    if (seed === null) extra[name] = sketch;
  }
  saveTabState("morph", settings, { isNew, extra });
}

export function restoreMorph(settings, extra) {
  for (const keyframe of keyframes) {
    const seed = settings[`${keyframe.name}-seed`];
    keyframe.field.value = settings[keyframe.name] ?? (seed ? "" : (keyframe.defaultCategory ?? ""));
    keyframe.requestSketch(seed ? Number(seed) : null);
    if (extra?.[keyframe.name]) keyframe.setSketch(extra[keyframe.name]);
  }
  return runMorph({ isNew: false });
}

export function setMorphGallery(sketches) {
  gallery = sketches;
}

export function promptForKeyframe(sketch) {
  const cards = keyframes.map((keyframe) =>
    createChoice(sketch, `${keyframe.title} this`, () => {
      openTab("morph");
      keyframe.selectSketch(sketch);
    }),
  );
  openDialog("Morph from it, or to it?", createElement("div", { className: "grid two" }, ...cards));
}

function buildGifRequest() {
  const sketches = frames.map(({ strokes, category }) => ({ strokes, category }));
  return ["write_all", { sketches, suffix: "gif", back_again: player.loop.checked }];
}

bindDownload(findElement("#save-gif"), buildGifRequest);
