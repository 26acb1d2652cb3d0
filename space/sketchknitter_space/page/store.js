// The user's drawing, undo history and selection. Each change dispatches a "change" event.
//
// Drawings are immutable, so history entries share their strokes. These keys are persisted:
//   strokes    in drawing coordinates, which for an upload are the file's
//   frame      the square of those coordinates that the canvas shows
//   subject    { category }, as entered by the user; mutable, and shared by all history entries of one drawing
//   selection  { indices, subject } if edits are restricted to some strokes, which have a category of their own
//   looksLike  the category that the last edit inferred
//   file       the uploaded { name, data, index, suffix }, if an edit can be saved back into it
//   isCut      whether strokes have been erased or redrawn since, so that they no longer match the file's

import { clampValue, computeFrame, isInFrame } from "./geometry.js";
import { loadState, saveState } from "./storage.js";

const MAX_HISTORY_LENGTH = 200;
const BLANK_FRAME = { x: 0, y: 0, side: 512 };

function createDrawing(strokes, category, file) {
  const frame = strokes.length ? computeFrame(strokes, 0.8) : BLANK_FRAME;
  return { strokes, frame, subject: { category }, looksLike: "", file, isCut: false };
}

// Strokes are immutable, so they are compared by identity.
export const areSameStrokes = (a, b) => a?.length === b.length && a.every((stroke, index) => stroke === b[index]);

class DrawingStore extends EventTarget {
  history = [createDrawing([], "", null)];
  historyIndex = 0;

  async restoreState() {
    const state = await loadState();
    if (state) Object.assign(this, { history: state.steps, historyIndex: state.now });
    this.dispatchEvent(new Event("change"));
  }

  get drawing() {
    return this.history[this.historyIndex];
  }

  // The indices of the strokes to edit. Empty means all.
  get selection() {
    return this.drawing.selection?.indices ?? [];
  }

  // The subject of the strokes to edit.
  get subject() {
    return (this.drawing.selection ?? this.drawing).subject;
  }

  get selectedStrokes() {
    const { strokes } = this.drawing;
    return this.selection.length ? this.selection.map((index) => strokes[index]) : strokes;
  }

  // Start a new drawing. Undo restores the previous one.
  openDrawing(strokes, category = "", file = null) {
    this.pushDrawing(createDrawing(strokes, category ?? "", file));
  }

  // Return the current drawing with `changes` applied, and with a new frame if its strokes no longer fit.
  // `selectedIndices` are the indices that the selected strokes have after the change.
  deriveDrawing(changes, selectedIndices = []) {
    const selection = selectedIndices.length ? { indices: selectedIndices, subject: this.subject } : null;
    const drawing = { ...this.drawing, looksLike: "", selection, ...changes };
    const fitsFrame = drawing.strokes.flat().every((point) => isInFrame(drawing.frame, point));
    return fitsFrame ? drawing : { ...drawing, frame: computeFrame(drawing.strokes, 0.9) };
  }

  applyChanges(changes, selectedIndices = []) {
    this.pushDrawing(this.deriveDrawing(changes, selectedIndices));
  }

  pushDrawing(drawing) {
    this.history = [...this.history.slice(0, this.historyIndex + 1), drawing].slice(-MAX_HISTORY_LENGTH);
    this.moveInHistory(this.history.length);
  }

  // Replace the current history entry, without adding an undo step.
  replaceDrawing(drawing) {
    this.history = this.history.with(this.historyIndex, drawing);
    this.moveInHistory(0);
  }

  moveInHistory(offset) {
    this.historyIndex = clampValue(this.historyIndex + offset, 0, this.history.length - 1);
    this.#persistState();
    this.dispatchEvent(new Event("change"));
  }

  selectStrokes(indices) {
    const sorted = indices.toSorted((first, second) => first - second);
    if (String(sorted) === String(this.selection)) return;
    const selection = sorted.length ? { indices: sorted, subject: { category: "" } } : null;
    this.replaceDrawing({ ...this.drawing, selection });
  }

  setCategory(category) {
    this.subject.category = category;
    this.#persistState();
  }

  // Call `listener` immediately, and after each change.
  subscribe(listener) {
    this.addEventListener("change", listener);
    listener();
  }

  #persistState() {
    saveState({ steps: this.history, now: this.historyIndex });
  }
}

export const store = new DrawingStore();
