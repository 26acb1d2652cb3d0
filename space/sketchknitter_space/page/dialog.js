// The page's modal selection dialog.

import { findElement } from "./dom.js";
import { createCardButton, renderSketch } from "./render.js";
import { pushDialogEntry } from "./router.js";

const dialog = findElement("#dialog");
const body = findElement("#choices");

export function openDialog(title, ...contents) {
  findElement("#dialog-title").textContent = title;
  body.replaceChildren(...contents);
  if (!dialog.open) dialog.showModal();
  pushDialogEntry();
  body.querySelector("input")?.focus();
  body.scrollTop = 0;
}

// Return a function that closes the dialog and then calls `handler`.
export const wrapWithClose = (handler) => () => {
  dialog.close();
  handler();
};

export const createChoice = (sketch, caption, onSelect) =>
  createCardButton(renderSketch(sketch), caption, wrapWithClose(onSelect));

findElement("#close").onclick = () => dialog.close();
dialog.onclick = (event) => event.target === dialog && dialog.close(); // a click on the backdrop
