// Busy indicators and error notices for asynchronous actions.

import { createButton } from "./dom.js";
import { clearNotice, showNotice } from "./notices.js";
import { RequestError } from "./server.js";

// Return a handler that runs `task(signal, ...args)`, aborts the previous run, and resolves to false on failure.
// `element` is aria-busy during the run, and has the class "stale" after a failure.
// An error is shown beside its `field` if it has one, and otherwise beside `control`.
export function createAction(element, task, control = element) {
  let controller = null;

  async function runAction(...args) {
    controller?.abort();
    const { signal } = (controller = new AbortController());
    clearNotice(control, { keepOtherNotes: true });
    element.ariaBusy = "true";
    let failure = null;
    try {
      await task(signal, ...args);
    } catch (error) {
      failure = error;
    }
    if (signal.aborted) return true;
    element.ariaBusy = null;
    element.classList.toggle("stale", Boolean(failure));
    if (!failure) return true;
    const buttons = createRecoveryButtons(failure, () => runAction(...args));
    showNotice(failure.field ?? control, failure.message, { buttons });
    return false;
  }

  runAction.cancel = () => {
    controller?.abort();
    element.ariaBusy = null;
  };
  return runAction;
}

// A RequestError is not retryable as it is, but may have `suggestions`.
function createRecoveryButtons(error, retry) {
  if (!(error instanceof RequestError)) return [createButton("Try again", retry)];
  return createSuggestionButtons(error.suggestions ?? [], retry);
}

// Each suggestion is { label, applySuggestion }.
export const createSuggestionButtons = (suggestions, retry) =>
  suggestions.map(({ label, applySuggestion }) =>
    createButton(label, () => {
      applySuggestion();
      retry();
    }),
  );
