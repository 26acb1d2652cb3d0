// The "Scene" tab: its prompt, its tools and saving. A link holds the prompt, the seed and the edits.

import { createAction } from "./actions.js";
import { callWithPrompt, getKnownCategory } from "./categories.js";
import { addSubmitHandler, config, createButton, findElement, findElements, replaceButtons } from "./dom.js";
import { bindDownload } from "./download.js";
import { createTemplateBadge } from "./render.js";
import { showPromptReport } from "./reports.js";
import { openTab, saveTabState } from "./router.js";
import { SceneEditor } from "./scene-editor.js";
import {
  createScene,
  fitSketch,
  formatEdits,
  listVisibleThings,
  parseEdits,
  placeThing,
  updateThing,
} from "./scene-model.js";
import { callEndpoint, createSeed, RequestError } from "./server.js";
import { store } from "./store.js";

const SCALE_STEP = 1.15;
const [MOVE_STEP, LARGE_MOVE_STEP] = [8, 40]; // in scene coordinates, for an arrow key without and with Shift
const ARROW_DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const form = findElement("#describe");
const field = form.elements.text;
const [colorSwitch, groundBox, titleField] = ["#scene-color", "#ground", "#scene-title"].map(findElement);
const editor = new SceneEditor(findElement("#picture"));
const paper = editor.svg.parentElement;
let shown = null; // { words, seed } of the editor's scene
let isKeyRepeating = false; // browsers limit the rate of history writes, so the link then waits for keyup

async function generateScene(signal, { seed = null, edits = "", isNew = true } = {}) {
  const words = field.value.trim();
  if (!words) throw new RequestError("Describe a picture first, or pick an example.");
  const response = await callWithPrompt(field, "scene", { seed }, signal, { parameterName: "text" });
  let scene = createScene(response);
  for (const [id, changes] of parseEdits(edits, scene)) {
    const sketch = changes.seed === null ? {} : await fetchRedrawnSketch(scene.things[id], changes.seed, signal);
    scene = updateThing(scene, id, { ...changes, ...sketch });
  }
  shown = { words, seed: response.seed };
  runRedraw.cancel();
  editor.openScene(scene);
  showPromptReport(field, response, runScene);
  saveScene(isNew);
}

// A scene of one thing draws it as any scene would: with its body, and as the best of several candidates.
async function fetchRedrawnSketch({ original }, seed, signal) {
  const { sketches } = await callEndpoint("scene", { text: original.category, seed }, signal);
  const { unclipped } = sketches.find(({ category }) => category === original.category);
  return { sketch: fitSketch(unclipped, original), seed };
}

const runScene = createAction(paper, generateScene, field);
const runRedraw = createAction(findElement("#thing-tools"), async (signal, thing) => {
  editor.editThing(thing.id, await fetchRedrawnSketch(thing, createSeed(), signal));
});

function saveScene(isNew = false) {
  if (!shown) return;
  const [color, ground] = [colorSwitch, groundBox].map(({ checked }) => (checked ? null : "off"));
  const appearance = { color, ground, title: titleField.value.trim() };
  saveTabState("scene", { ...shown, edits: formatEdits(editor.scene), ...appearance }, { isNew });
}

export function restoreScene({ words, seed, edits, color, ground, title }) {
  field.value = words ?? config.scenes[0] ?? config.featured.slice(0, 3).join(", ");
  colorSwitch.checked = color !== "off";
  groundBox.checked = ground !== "off";
  titleField.value = title ?? "";
  return runScene({ seed: seed ? Number(seed) : null, edits, isNew: false });
}

// Each takes the selected thing. A button's `aria-keyshortcuts` are the keys for its command.
const COMMANDS = {
  smaller: ({ id, scale }) => editor.editThing(id, { scale: scale / SCALE_STEP }),
  larger: ({ id, scale }) => editor.editThing(id, { scale: scale * SCALE_STEP }),
  front: ({ id }) => editor.editThing(id, { layer: Math.max(...editor.scene.things.map(({ layer }) => layer)) + 1 }),
  redraw: (thing) => runRedraw(thing),
  remove({ id }) {
    editor.svg.focus({ preventScroll: true }); // the focused control is about to be disabled or removed
    editor.editThing(id, { isRemoved: true });
  },
  edit({ sketch }) {
    store.openDrawing(sketch.strokes, getKnownCategory(sketch));
    openTab("draw");
  },
};

// Return the function that `event` is a shortcut for, if any.
function findKeyHandler({ key, shiftKey, ctrlKey, metaKey, altKey }) {
  const thing = editor.selectedThing;
  if (ctrlKey || metaKey) return key === "z" ? () => editor.undoEdit() : null;
  if (!thing || altKey) return null;
  if (key in ARROW_DIRECTIONS) {
    const [dx, dy] = ARROW_DIRECTIONS[key].map((sign) => sign * (shiftKey ? LARGE_MOVE_STEP : MOVE_STEP));
    return () => editor.editThing(thing.id, { x: thing.x + dx, y: thing.y + dy });
  }
  const hasShortcut = (control) => control.ariaKeyShortcuts.toLowerCase().split(" ").includes(key.toLowerCase());
  const control = findElements("[data-command]").find(hasShortcut);
  return control ? () => control.click() : null;
}

function handleKey(event) {
  const handler = event.target.matches("input") ? null : findKeyHandler(event);
  if (!handler) return;
  event.preventDefault();
  isKeyRepeating = event.repeat;
  handler();
  isKeyRepeating = false;
}

function updateControls() {
  const { scene, selectedThing } = editor;
  const createChip = ({ id, sketch }) => {
    const properties = { value: id, ariaPressed: String(id === selectedThing?.id) };
    const chip = createButton(sketch.category, () => editor.selectThing(id), properties);
    if (sketch.from_template) chip.append(" ", createTemplateBadge());
    return chip;
  };
  replaceButtons(findElement("#things"), scene.things.filter(({ isRemoved }) => !isRemoved).map(createChip));
  for (const control of findElements("[data-command]")) control.disabled = !selectedThing;
  findElement("#scene-undo").disabled = !editor.canUndo;
}

function buildSaveRequest(suffix) {
  const things = editor.scene ? listVisibleThings(editor.scene) : [];
  if (!things.length) throw new RequestError("The picture is empty, so there is nothing to save.");
  const sketches = things.map(placeThing).map(({ fill, silhouette, ...sketch }) => sketch);
  const { width, height, backdrop } = editor.scene;
  const picture = { sketches, page_size: [width, height], backdrop: groundBox.checked ? backdrop : [] };
  return ["write_scene", { ...picture, suffix, fill: colorSwitch.checked, title: titleField.value }];
}

function submitExample(text) {
  field.value = text;
  runScene();
}

addSubmitHandler(form, runScene);
findElement("#sentences").append(...config.scenes.map((text) => createButton(text, () => submitExample(text))));
findElement("#scene .workspace").addEventListener("keydown", handleKey);
findElement("#scene .workspace").addEventListener("keyup", ({ target }) => target.matches("input") || saveScene());
findElement("#scene-undo").onclick = () => editor.undoEdit();
for (const control of findElements("[data-command]")) {
  control.onclick = () => COMMANDS[control.dataset.command](editor.selectedThing);
}
for (const control of findElements("[data-save-scene]")) {
  bindDownload(control, () => buildSaveRequest(control.dataset.saveScene));
}
colorSwitch.onchange = groundBox.onchange = titleField.onchange = () => saveScene();
editor.addEventListener("change", updateControls);
editor.addEventListener("commit", () => isKeyRepeating || saveScene());
