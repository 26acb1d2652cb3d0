// DOM helpers. User input and model output are never parsed as HTML.

export const root = document.getElementById("knitter");
export const config = JSON.parse(root.dataset.config); // the model's categories, and the server's limits
export const prefersReducedMotion = matchMedia("(prefers-reduced-motion: reduce)").matches;

export const findElement = (selector) => root.querySelector(selector);
export const findElements = (selector) => [...root.querySelectorAll(selector)];

export function createElement(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export const createButton = (text, onclick, properties = {}) =>
  createElement("button", { type: "button", onclick, ...properties }, text);

export function createSvgElement(tag, attributes = {}, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// Replace the buttons in `container`. If one has the focus, the new one with its `value`, or else the first, gets it.
export function replaceButtons(container, buttons) {
  const focused = container.contains(document.activeElement) ? document.activeElement : null;
  container.replaceChildren(...buttons);
  if (focused) (buttons.find(({ value }) => value === focused.value) ?? buttons[0])?.focus();
}

export function addSubmitHandler(form, handler) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    handler();
  });
}
