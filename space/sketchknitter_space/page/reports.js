// Notes on how a prompt was read.

import { createSuggestionButtons } from "./actions.js";
import { bindSuggestions } from "./categories.js";
import { showNotice } from "./notices.js";

const listFormat = new Intl.ListFormat("en-GB");

// Show, beside `field`, the words that were not drawn or were drawn as something else. A suggestion calls `retry`.
export function showPromptReport(field, { unknown = [], readings = [], suggestions = [] }, retry) {
  const renamed = readings.map(({ text, category }) => `“${text}” as ${category}`);
  const sentences = [
    unknown.length && `Could not draw ${listFormat.format(unknown.map((text) => `“${text}”`))}.`,
    renamed.length && `Drew ${listFormat.format(renamed)}.`,
  ].filter(Boolean);
  const buttons = createSuggestionButtons(bindSuggestions(field, suggestions), retry);
  if (sentences.length) showNotice(field, sentences.join(" "), { buttons, role: "status" });
}
