// Render sketches as SVG elements.

import { toCurvePath } from "./curves.js";
import { createElement, createSvgElement, prefersReducedMotion } from "./dom.js";
import { computeFrame, getStrokeLength, projectStroke } from "./geometry.js";

const SIZE = 256;
const FILL_FRACTION = 0.82; // of SIZE, spanned by a sketch's longest side
const ANIMATION_MS = 1200;
const PEN_LIFT_COST = 10; // starting a stroke takes as long as drawing a line of this length

// Return SVG path data. A dot becomes a zero-length line, which round caps make visible.
export const toLinePath = (stroke) => `M${stroke[0]}L${stroke.slice(1).join(" ") || stroke[0]}`;

// Return one <polygon> for the area inside `rings`. Its edges between rings are retraced, so they enclose nothing.
export function renderArea(rings, attributes) {
  const points = rings.flatMap((ring) => [...ring, rings[0][0]]).join(" ");
  return createSvgElement("polygon", { points, ...attributes });
}

// Return an <svg> of `sketch`. Strokes from index `sketch.kept` on are smoothed; without `kept`, none is.
// Strokes from index `animateFrom` on are animated, and with `highlight` they get the class "new".
// With `isFilled`, `sketch.fill` is drawn under them.
export function renderSketch(sketch, { animateFrom = Infinity, highlight = false, isFilled = false } = {}) {
  const frame = computeFrame(sketch.strokes, FILL_FRACTION);
  const project = (stroke) => projectStroke(stroke, frame, SIZE);
  const strokes = sketch.strokes.map(project);
  const paths = strokes.map((stroke, index) => {
    const d = index >= sketch.kept ? toCurvePath(stroke, SIZE * FILL_FRACTION) : toLinePath(stroke);
    const path = createSvgElement("path", { d, pathLength: 1 });
    path.classList.toggle("new", highlight && index >= animateFrom);
    return path;
  });
  const { rings, color } = sketch.fill ?? {};
  const fills = isFilled ? [renderArea(rings.map(project), { class: "fill", fill: color })] : [];
  animateDrawing(paths.slice(animateFrom), strokes.slice(animateFrom), fills);
  const label = sketch.category || "sketch";
  const attributes = { class: "ink", viewBox: `0 0 ${SIZE} ${SIZE}`, role: "img", "aria-label": label };
  return createSvgElement("svg", attributes, ...fills, ...paths);
}

// Draw the `paths` of `strokes` in turn, and fade `fills` in towards the end.
export function animateDrawing(paths, strokes, fills) {
  if (prefersReducedMotion || !paths.length) return;
  const costs = strokes.map((stroke) => getStrokeLength(stroke) + PEN_LIFT_COST);
  const total = costs.reduce((sum, cost) => sum + cost, 0);
  const keyframes = { strokeDasharray: ["0 2", "1 2"], visibility: ["hidden", "visible"] };
  let delay = 0;
  paths.forEach((path, index) => {
    const duration = (costs[index] / total) * ANIMATION_MS;
    path.animate(keyframes, { delay, duration, fill: "backwards" });
    delay += duration;
  });
  const fadeTiming = { delay: ANIMATION_MS / 2, duration: ANIMATION_MS / 2, fill: "backwards" };
  for (const fill of fills) fill.animate({ opacity: [0, 1] }, fadeTiming);
}

export function createCardButton(image, caption, onclick, ariaLabel = caption || "sketch") {
  const properties = { type: "button", className: "card", onclick, ariaLabel };
  return createElement("button", properties, image, createElement("small", {}, caption ?? ""));
}

export function createTemplateBadge() {
  const title = "The model has not learned this. It redrew a template.";
  return createElement("small", { className: "badge", title }, "template");
}
