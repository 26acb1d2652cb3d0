// Category fields: search, the Browse dialog, and suggestions for unknown names.

import { openDialog, wrapWithClose } from "./dialog.js";
import { config, createButton, createElement } from "./dom.js";
import { callEndpoint, RequestError } from "./server.js";

const SEARCH_DEBOUNCE_MS = 80;

// What the model has learned, and the names of templates.
export const knownCategories = [...config.categories, ...config.templates].sort(new Intl.Collator().compare);

// Return the category of a sketch, or null if it is unknown. An uploaded sketch can have any title.
export const getKnownCategory = ({ category }) => (knownCategories.includes(category) ? category : null);

// Return a function of a text that calls `showMatches` with the prompt parser's matches, once typing has paused.
// `list` is aria-busy meanwhile. A blank text, or a failed request, is matched here by substring.
export function createSearch(list, showMatches) {
  let controller = null;
  return async (text) => {
    controller?.abort();
    const { signal } = (controller = new AbortController());
    const query = text.trim().toLowerCase();
    let categories = knownCategories.filter((name) => name.toLowerCase().includes(query));
    if (query) {
      list.ariaBusy = "true";
      await new Promise((resolve) => setTimeout(resolve, SEARCH_DEBOUNCE_MS));
      ({ categories } = await callEndpoint("search", { text: query }, signal).catch(() => ({ categories })));
    }
    if (signal.aborted) return;
    list.ariaBusy = null;
    showMatches(categories, query);
  };
}

export function setFieldValue(field, text) {
  field.value = text;
  field.dispatchEvent(new Event("input"));
}

// Make the "Browse" button beside `field` set its value and then call `onSelect`.
export function bindBrowseButton(field, onSelect = () => {}) {
  const browseButton = field.closest(".field").querySelector("button");
  browseButton.hidden = !knownCategories.length;
  browseButton.onclick = () =>
    showCategoryDialog((name) => {
      setFieldValue(field, name);
      onSelect();
    });
}

function showCategoryDialog(onSelect) {
  const search = createElement("input", { type: "search", ariaLabel: "Search", placeholder: "Search" });
  const list = createElement("div", { className: "chips" });
  const createChip = (name) => {
    const onclick = wrapWithClose(() => onSelect(name));
    return createButton(name, onclick);
  };
  const updateList = createSearch(list, (names) => {
    list.replaceChildren(...(names.length ? names.map(createChip) : ["Nothing matches that."]));
  });
  search.oninput = () => updateList(search.value);
  search.oninput();
  openDialog(`All ${knownCategories.length} categories`, search, list);
}

// Call `endpoint` with `text`, which was typed in `field`, as the parameter `parameterName`.
// If the text is what the server refused, the RequestError gets the `field`, and categories as `suggestions`.
export async function callWithPrompt(field, endpoint, parameters, signal, options = {}) {
  const { text = field.value.trim(), parameterName = "category" } = options;
  try {
    return await callEndpoint(endpoint, text ? { ...parameters, [parameterName]: text } : parameters, signal);
  } catch (error) {
    if (text && error instanceof RequestError) Object.assign(error, await diagnosePrompt(field, text, signal));
    throw error;
  }
}

async function diagnosePrompt(field, text, signal) {
  const { suggestions = [], unknown = [] } = await callEndpoint("suggest", { text }, signal).catch(() => ({}));
  return unknown.length ? { field, suggestions: bindSuggestions(field, suggestions) } : {};
}

// Return { label, applySuggestion } for each of the server's { category, text }.
export const bindSuggestions = (field, suggestions) =>
  suggestions.map(({ category, text }) => ({ label: category, applySuggestion: () => setFieldValue(field, text) }));
