// The "Draw and fix" tab: its tools, examples and saving.

import { createAction } from "./actions.js";
import { requireDrawing } from "./candidates.js";
import { Canvas } from "./canvas.js";
import { flattenCurves } from "./curves.js";
import { config, findElement, findElements } from "./dom.js";
import { getPlausibleCategories, updateGuesses } from "./guesses.js";
import { clearNotice } from "./notices.js";
import { createCardButton, renderSketch } from "./render.js";
import { bindDownload } from "./download.js";
import { callEndpoint } from "./server.js";
import { simplifyToLimit } from "./simplify.js";
import { store } from "./store.js";
import { damageDrawing } from "./tools.js";
import "./upload.js";

const EXAMPLE_COUNT = 6;

const canvas = new Canvas(findElement("#canvas"));

// Load a generated `sketch` and its category into the canvas.
export function openOnCanvas(sketch) {
  store.openDrawing(flattenCurves(sketch), sketch.category);
}

// Return the drawing as { strokes, category }. The user's category takes precedence over a predicted one.
export function getCanvasSketch(maxPoints = config.limits.points) {
  const { strokes, subject, looksLike } = requireDrawing();
  const predictedCategory = store.selection.length ? null : getPlausibleCategories()[0];
  const category = subject.category.trim() || looksLike || predictedCategory || null;
  return { strokes: simplifyToLimit(strokes, maxPoints), category };
}

export const restoreDraw = createAction(findElement("#examples"), async (signal) => {
  const { sketches } = await callEndpoint("generate", { category: config.featured, count: EXAMPLE_COUNT }, signal);
  const createCard = (sketch) => createCardButton(renderSketch(sketch), sketch.category, () => openOnCanvas(sketch));
  findElement("#examples").replaceChildren(...sketches.map(createCard));
});

function selectTool(name) {
  canvas.tool = name;
  for (const control of findElements("[data-tool]")) control.ariaPressed = String(control.dataset.tool === name);
  store.selectStrokes([]);
  findElement("#status").textContent = getStatusText();
}

// Return [endpoint, parameters, note]. An upload is rewritten in place while its strokes still match the file's.
function buildSaveRequest(suffix) {
  const { file, isCut } = requireDrawing();
  const { strokes, category } = getCanvasSketch(config.limits.saved_points);
  if (file?.suffix.startsWith(suffix) && !isCut) {
    return ["rewrite", { name: file.name, data: file.data, index: file.index, strokes }];
  }
  const note = file && `This file has black lines only, without the page and colours of ${file.name}.`;
  return ["write", { strokes, category, suffix }, note];
}

function getStatusText() {
  const { file, isCut } = store.drawing;
  const count = store.selection.length;
  if (count) return `Edits change only the ${count === 1 ? "selected stroke" : `${count} selected strokes`}.`;
  if (canvas.tool === "selector") return "Tap the strokes to edit, or draw a loop around them.";
  if (!file) return "";
  if (isCut) return "Lines were erased or replaced, so saving gives a new picture. Undo to keep the file's page.";
  const buttonName = file.suffix === "svg" ? "Save SVG" : "Save Excalidraw";
  return `${buttonName} keeps the page and colours of ${file.name}. Other types get black lines only.`;
}

function handleUndoKey(event) {
  const key = event.key?.toLowerCase();
  const isForCanvas = !findElement("#draw").hidden && !event.target.matches("input:not([type=range])");
  if (!isForCanvas || !(event.ctrlKey || event.metaKey) || !["z", "y"].includes(key)) return;
  event.preventDefault();
  store.moveInHistory(key === "y" || event.shiftKey ? 1 : -1);
}

for (const control of findElements("[data-tool]")) control.onclick = () => selectTool(control.dataset.tool);
for (const control of findElements("[data-save]")) bindDownload(control, () => buildSaveRequest(control.dataset.save));
findElement("#undo").onclick = () => store.moveInHistory(-1);
findElement("#redo").onclick = () => store.moveInHistory(1);
findElement("#damage").onclick = damageDrawing;
findElement("#clear").onclick = () => {
  store.openDrawing([]);
  selectTool("pen");
};
findElement("#draw").addEventListener("reveal", updateGuesses);
document.addEventListener("keydown", handleUndoKey);

store.subscribe(() => {
  const { strokes, file, isCut } = store.drawing;
  findElement("#undo").disabled = store.historyIndex === 0;
  findElement("#redo").disabled = store.historyIndex === store.history.length - 1;
  findElement("#damage").disabled = !strokes.length;
  findElement("[data-save=excalidraw]").hidden = !file?.suffix.startsWith("excalidraw") || isCut;
  findElement("#status").textContent = getStatusText();
  clearNotice(canvas.svg); // any notice was about the previous drawing
});
