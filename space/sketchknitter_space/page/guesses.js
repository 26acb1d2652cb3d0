// Live recognition of the canvas, and the field in which the user overrides the category.

import { config, createElement, findElement, replaceButtons } from "./dom.js";
import { callEndpoint } from "./server.js";
import { simplifyToLimit } from "./simplify.js";
import { areSameStrokes, store } from "./store.js";
import { bindBrowseButton, setFieldValue } from "./categories.js";

const MAX_GUESSES = 4;
const MIN_PROBABILITY = 0.01;
const MIN_TOTAL_PROBABILITY = 0.4; // over all guesses; handwriting and multi-object pages score lower
const MIN_RELATIVE_PROBABILITY = 0.4; // as a fraction of the top probability, as in the library's category.py

export const categoryField = findElement("#chosen");

let guesses = [];
let recognizedStrokes = null; // the input that produced `guesses`
let subject = null; // of the drawing or selection that `guesses` is for
let isPending = false;

const areGuessesCurrent = () => areSameStrokes(recognizedStrokes, store.selectedStrokes);

// Return up to 3 likely categories, best first, or [] if `guesses` is stale or has low confidence.
export function getPlausibleCategories() {
  const total = guesses.reduce((sum, { probability }) => sum + probability, 0);
  if (!areGuessesCurrent() || total < MIN_TOTAL_PROBABILITY) return [];
  const threshold = MIN_RELATIVE_PROBABILITY * guesses[0].probability;
  const plausible = guesses.filter(({ probability }) => probability >= threshold);
  return plausible.slice(0, 3).map(({ category }) => category);
}

// Keep at most one request in flight, and repeat it only if the strokes changed meanwhile.
export async function updateGuesses() {
  if (isPending || areGuessesCurrent() || findElement("#draw").hidden) return;
  isPending = true;
  const strokes = store.selectedStrokes;
  const requestedSubject = store.subject;
  const fetched = strokes.length ? await fetchGuesses(strokes) : [];
  if (requestedSubject === store.subject) [guesses, recognizedStrokes] = [fetched, strokes];
  isPending = false;
  showGuesses();
  updateGuesses();
}

async function fetchGuesses(strokes) {
  try {
    const parameters = { strokes: simplifyToLimit(strokes, config.limits.points), top: MAX_GUESSES };
    const response = await callEndpoint("recognize", parameters);
    return response.guesses.filter(({ probability }) => probability >= MIN_PROBABILITY);
  } catch {
    return []; // a background request, so its failure is not reported
  }
}

function showGuesses() {
  const chips = guesses.map(({ category, probability }) => {
    const isSelected = categoryField.value === category;
    const onclick = () => setFieldValue(categoryField, isSelected ? "" : category);
    const percent = createElement("small", {}, ` ${Math.round(probability * 100)}%`);
    return createElement("button", { onclick, value: category, ariaPressed: String(isSelected) }, category, percent);
  });
  categoryField.placeholder = guesses.length ? `${guesses[0].category}?` : "let it guess";
  replaceButtons(findElement("#guesses"), chips);
}

categoryField.oninput = () => {
  store.setCategory(categoryField.value);
  showGuesses();
};
bindBrowseButton(categoryField);
store.subscribe(() => {
  if (subject !== store.subject) [subject, guesses, recognizedStrokes] = [store.subject, [], null];
  categoryField.value = store.subject.category;
  showGuesses();
  updateGuesses();
});
