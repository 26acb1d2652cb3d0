// Errors and notes. Each tab shows at most one, in the page's flow, below the row of controls that caused it.

import { createButton, createElement, findElement } from "./dom.js";

const ROW_SELECTOR = ".tools, .bar, .card, .paper, .field:not(.bar *)";

const getPanel = (element) => element.closest("[role=tabpanel]");
const getOpenPanel = () => findElement("[role=tabpanel]:not([hidden])");

// Show `message` beside the element `cause`. `role` is "alert" for an error, and "status" for a note.
export function showNotice(cause, message, { buttons = [], role = "alert" } = {}) {
  if (!cause.isConnected) return;
  clearNotice(cause);
  const closeButton = createButton("×", () => clearNotice(notice), { className: "cross", ariaLabel: "Dismiss" });
  const remedies = createElement("div", { className: "chips" }, ...buttons);
  const text = createElement("p", { role }, message);
  const notice = createElement("div", { className: `notice ${role}`, cause }, text, closeButton, remedies);
  (cause.closest(ROW_SELECTOR) ?? cause).after(notice);
  if (role === "alert") notice.scrollIntoView({ block: "nearest" });
}

// Remove the notice of the tab that contains `element`. If it has the focus, its cause gets it.
// With `keepOtherNotes`, a note stays unless `element` caused it.
export function clearNotice(element, { keepOtherNotes = false } = {}) {
  const notice = getPanel(element)?.querySelector(".notice");
  if (!notice || (keepOtherNotes && notice.matches(".status") && notice.cause !== element)) return;
  const { cause } = notice;
  if (notice.contains(document.activeElement)) (cause.querySelector("input, button") ?? cause).focus();
  notice.remove();
}

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !findElement("#dialog").open) clearNotice(getOpenPanel());
});
