// The "Generate" tab's form.

import { createAction } from "./actions.js";
import { bindBrowseButton, createSearch, setFieldValue } from "./categories.js";
import { addSubmitHandler, config, createButton, createElement, findElement, replaceButtons } from "./dom.js";
import { fetchGallery, fetchVariations } from "./gallery-requests.js";
import { colorSwitch, gallery, showGallery } from "./gallery.js";
import { showPromptReport } from "./reports.js";
import { openTab, saveTabState } from "./router.js";
import { createSeed } from "./server.js";
import { setShowcaseVisible } from "./showcase.js";

const MAX_SUGGESTIONS = 12;
const MAX_VARIATION_DEPTH = 20; // each level is one request when a link is opened
const DEFAULT_COUNT = 12;
const EXAMPLES = [...config.prompts, ...config.featured].slice(0, MAX_SUGGESTIONS);

const form = findElement("#ask");
const fields = form.elements;
// What the gallery shows. `variations` has { index, seed } for each "More like this" since the prompt was drawn.
let shown = { words: "", seed: null, settings: {}, variations: [], sketches: [], uncountedWords: null };
let preferredCount = DEFAULT_COUNT; // the last value of "How many" that no prompt has set

const readNumber = (field) => (field.value === "" ? null : field.valueAsNumber);
const readWords = () => fields.category.value.trim();

function readSettings() {
  return {
    count: readNumber(fields.count) ?? DEFAULT_COUNT,
    neatness: readNumber(fields.neatness),
    detail: fields.mixed.checked ? null : readNumber(fields.detail),
    schedule: fields.schedule.value || null,
    steps: readNumber(fields.steps),
    guidance: readNumber(fields.guidance),
  };
}

// An empty prompt draws the featured categories. Seed precedence: the form, `defaultSeed`, a random one.
// A new prompt that describes a scene opens that tab instead.
async function generateGallery(signal, { words = readWords(), defaultSeed, variations = [], isNew = true } = {}) {
  const settings = readSettings();
  const seed = readNumber(fields.seed) ?? defaultSeed ?? createSeed();
  const parameters = { ...settings, category: config.featured, seed, detect_scene: isNew };
  let response;
  for await (response of fetchGallery(fields.category, words, parameters, signal)) {
    if (response.is_scene) return openTab("scene", { words, seed });
    const { sketches, count, uncounted_text: uncountedWords } = response;
    shown = { words, seed, settings, variations: [], sketches, uncountedWords };
    if (!variations.length) showGallery(sketches, seed, count);
    setShowcaseVisible(!words && !variations.length);
  }
  if (shown.uncountedWords && readWords() === words) fields.count.value = response.count;
  findElement("#as-scene").hidden = !(response.thing_count > 1);
  showPromptReport(fields.category, response, runGenerate);
  if (variations.length) await showVariations(signal, variations);
  saveGallery(isNew);
}

async function showVariations(signal, variations) {
  let { sketches } = shown;
  for (const variation of variations) sketches = await fetchVariations(sketches, variation, signal);
  shown = { ...shown, sketches, variations: [...shown.variations, ...variations] };
  setShowcaseVisible(false);
  showGallery(sketches, shown.seed);
}

async function varySketch(signal, index) {
  await showVariations(signal, [{ index, seed: createSeed() }]);
  saveGallery(true);
  gallery.querySelector("button").focus({ preventScroll: true });
  gallery.firstElementChild.scrollIntoView({ block: "nearest" });
}

// One action for both tasks, so that each aborts the other.
const callTask = (signal, task, ...args) => task(signal, ...args).catch(locateError);
const runTask = createAction(gallery, callTask, fields.category);
const runGenerate = (options) => runTask(generateGallery, options);

function locateError(error) {
  error.field ??= form.querySelector("details[open] :invalid");
  throw error;
}

function saveGallery(isNew) {
  const { words, seed, settings, variations } = shown;
  const like = variations.map((variation) => `${variation.index}_${variation.seed}`).join("*");
  saveTabState("generate", { words, seed, ...settings, like, color: colorSwitch.checked ? null : "off" }, { isNew });
}

// Fill the form from the URL's `settings`, except the seed, so that Generate still produces new sketches.
export function restoreGenerate(settings) {
  form.reset();
  preferredCount = settings.count ?? DEFAULT_COUNT;
  setFieldValue(fields.category, settings.words ?? "");
  for (const name of Object.keys(readSettings())) if (name in settings) fields[name].value = settings[name];
  fields.mixed.checked = !("detail" in settings);
  colorSwitch.checked = settings.color !== "off";
  form.querySelector("details").open ||= ["schedule", "steps", "guidance"].some((name) => name in settings);
  const matches = [...(settings.like ?? "").matchAll(/(\d+)_(\d+)/g)].slice(0, MAX_VARIATION_DEPTH);
  const variations = matches.map(([, index, seed]) => ({ index: Number(index), seed: Number(seed) }));
  return runGenerate({ defaultSeed: settings.seed ? Number(settings.seed) : null, variations, isNew: false });
}

// The prompt's counts and "How many" never disagree: the one that was edited last sets the other.
function handleCountInput() {
  preferredCount = fields.count.value;
  if (shown.uncountedWords && readWords() === shown.words) setFieldValue(fields.category, shown.uncountedWords);
}

function handlePromptInput() {
  if (shown.uncountedWords && readWords() !== shown.words) fields.count.value = preferredCount;
  updateSuggestions(splitPrompt().lastItem);
}

function submitPrompt(prompt) {
  setFieldValue(fields.category, prompt);
  runGenerate();
}

function splitPrompt() {
  const [, prefix = "", lastItem] = fields.category.value.match(/^(.*(?:,|\band\b)\s*)?(.*)$/);
  return { prefix, lastItem };
}

// Show completions of the prompt's last item, or examples if there are none.
const updateSuggestions = createSearch(findElement("#suggestions"), (matches, query) => {
  const names = query && matches.length ? matches.slice(0, MAX_SUGGESTIONS) : EXAMPLES;
  const createChip = (name) => createButton(name, () => submitPrompt(splitPrompt().prefix + name), { value: name });
  replaceButtons(findElement("#suggestions"), names.map(createChip));
});

addSubmitHandler(form, runGenerate);
bindBrowseButton(fields.category, runGenerate);
const getRandomCategory = () => config.categories[Math.floor(Math.random() * config.categories.length)];
findElement("#surprise").onclick = () => submitPrompt(getRandomCategory() ?? "");
findElement("#as-scene").onclick = () => openTab("scene", { words: shown.words });
gallery.addEventListener("vary", ({ detail }) => runTask(varySketch, detail));
colorSwitch.onchange = () => saveGallery(false);
fields.category.oninput = handlePromptInput;
fields.count.oninput = handleCountInput;
fields.detail.oninput = () => (fields.mixed.checked = false);
// Sliders redraw the gallery's own prompt with its seed, to isolate their effect.
for (const name of ["neatness", "detail", "mixed"]) {
  fields[name].onchange = () => {
    const { words, seed, variations } = shown;
    runGenerate({ words, defaultSeed: seed, variations, isNew: false });
  };
}

fields.count.defaultValue = DEFAULT_COUNT;
fields.neatness.defaultValue = config.neatness;
fields.schedule.append(...config.schedules.map((name) => createElement("option", {}, name)));
for (const name of ["count", "steps", "guidance", "seed"]) fields[name].max = config.limits[name];
