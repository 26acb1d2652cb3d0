// Complete, Heal and Refine. Each shows several candidates, which are discarded when the drawing or selection changes.

import { createAction } from "./actions.js";
import { flattenCurves } from "./curves.js";
import { config, findElement, findElements, prefersReducedMotion } from "./dom.js";
import { getDistance } from "./geometry.js";
import { categoryField, getPlausibleCategories } from "./guesses.js";
import { createCardButton, renderSketch } from "./render.js";
import { RequestError } from "./server.js";
import { store } from "./store.js";
import { callWithPrompt } from "./categories.js";

const CANDIDATE_COUNT = 4;
const MIN_VISIBLE_OFFSET = 1e-4; // as a fraction of the canvas side
const NO_CHANGE_MESSAGES = {
  refine: "It looks steady already.",
  heal: "Nothing seems to be missing.",
  complete: "It found nothing to add. If there is more to draw, say what it is.",
};

const results = findElement("#results");
let relatedDrawings = []; // the input drawing, followed by each candidate

export function requireDrawing() {
  if (store.drawing.strokes.length) return store.drawing;
  throw new RequestError("The canvas is empty. Draw something, or pick an example.");
}

const runEdit = createAction(findElement(".tasks"), async (signal, task) => {
  results.hidden = true;
  const drawing = requireDrawing();
  relatedDrawings = [drawing];
  const parameters = { strokes: drawing.strokes, count: CANDIDATE_COUNT };
  if (store.selection.length) parameters.selection = store.selection;
  if (task === "refine") parameters.strength = findElement("#strength").valueAsNumber;
  if (task === "heal") parameters.gaps_only = findElement("#gaps-only").checked;
  if (task === "complete") parameters.guesses = getPlausibleCategories();

  const { sketches, notes } = await callWithPrompt(categoryField, task, parameters, signal);
  // Refining moves the user's own points, so they must not be smoothed into curves.
  if (task === "refine" && config.editing) for (const sketch of sketches) sketch.kept = Infinity;
  showCandidates(sketches, notes.find(Boolean) ?? NO_CHANGE_MESSAGES[task]);
});

function showCandidates(sketches, noChangeMessage) {
  const cards = sketches.map((sketch, index) => {
    const candidate = createCandidate(sketch);
    relatedDrawings.push(candidate);
    const image = renderSketch(sketch, { animateFrom: sketch.kept, highlight: true });
    return createCardButton(image, sketch.category, () => keepCandidate(candidate), `Candidate ${index + 1}`);
  });
  const isUnchanged = sketches.every(matchesDrawing);
  findElement("#verdict").textContent = isUnchanged ? noChangeMessage : "Pick one to keep it.";
  findElement("#candidates").replaceChildren(...cards);
  results.hidden = false;
  results.scrollIntoView({ block: "nearest", behavior: prefersReducedMotion ? "auto" : "smooth" });
}

// Strokes that an edit adds to a selection join it. A model without editing redraws all strokes, so it keeps none.
function createCandidate(sketch) {
  const { drawing, selection } = store;
  const isCut = drawing.isCut || !config.editing;
  const changes = { strokes: flattenCurves(sketch), looksLike: selection.length ? "" : sketch.category, isCut };
  const addedIndices = [...sketch.strokes.keys()].slice(drawing.strokes.length);
  return store.deriveDrawing(changes, selection.length && config.editing ? [...selection, ...addedIndices] : []);
}

// The candidates of one edit share one undo step.
function keepCandidate(candidate) {
  if (relatedDrawings.indexOf(store.drawing) > 0) store.replaceDrawing(candidate);
  else store.pushDrawing(candidate);
}

function matchesDrawing(sketch) {
  const { strokes, frame } = store.drawing;
  const [before, after] = [strokes.flat(), sketch.strokes.flat()];
  if (after.length !== before.length) return false;
  return after.every((point, index) => getDistance(point, before[index]) < MIN_VISIBLE_OFFSET * frame.side);
}

findElement("#gaps-only").parentElement.hidden = !config.editing;
for (const control of findElements("[data-task]")) control.onclick = () => runEdit(control.dataset.task);

store.subscribe(() => {
  const activeIndex = relatedDrawings.indexOf(store.drawing);
  findElements("#candidates button").forEach((card, index) => (card.ariaPressed = String(index + 1 === activeIndex)));
  if (activeIndex >= 0) return;
  runEdit.cancel();
  relatedDrawings = [];
  results.hidden = true;
  findElement("#candidates").replaceChildren();
});
