// The canvas, for mouse, touch and pen. One pointer uses the tool, and two fingers zoom and pan.

import { createSvgElement } from "./dom.js";
import { clampValue, getDistance, getStrokeLength, lerpPoints, projectStroke, roundPoint } from "./geometry.js";
import { toLinePath } from "./render.js";
import { store } from "./store.js";
import { TOOLS } from "./tools.js";

const SIZE = 512; // viewBox units
const MIN_POINT_SPACING = 1.5; // between a stroke's points, in viewBox units
const PALM_REJECTION_LENGTH = 100; // beyond this stroke length, a second touch is a palm, not a pinch
const MAX_ZOOM = 8;

export class Canvas {
  tool = "pen";
  #frame = null; // the drawing's full extent
  #view = null; // the visible part of #frame
  #drag = null; // the active drag: { pointer, isTouch, points, tool }
  #touches = new Map(); // pointerId -> [x, y], as fractions of the canvas side
  #overlay = createSvgElement("g");

  constructor(svg) {
    this.svg = svg;
    svg.addEventListener("pointerdown", (event) => this.#handlePointerDown(event));
    svg.addEventListener("pointermove", (event) => this.#handlePointerMove(event));
    svg.addEventListener("pointerup", (event) => this.#handlePointerUp(event));
    svg.addEventListener("pointercancel", (event) => this.#handlePointerUp(event));
    store.subscribe(() => this.#resetCanvas());
  }

  // Render the current drawing, and cancel any active drag. A new or empty drawing resets the zoom.
  #resetCanvas() {
    const { frame, strokes } = store.drawing;
    if (frame !== this.#frame || !strokes.length) this.#frame = this.#view = frame;
    this.#drag = null;
    this.#renderStrokes(strokes, store.selection);
  }

  #renderStrokes(strokes, selection = []) {
    const paths = strokes.map((stroke) => this.#createPath(stroke));
    for (const index of selection) paths[index].classList.add("selected");
    this.svg.replaceChildren(...paths);
  }

  #createPath(stroke) {
    return createSvgElement("path", { d: toLinePath(projectStroke(stroke, this.#view, SIZE)) });
  }

  #renderPreview({ strokes, line, isLasso, ring }) {
    if (strokes) this.#renderStrokes(strokes);
    if (ring) {
      const [[cx, cy]] = projectStroke([ring.centre], this.#view, SIZE);
      this.#overlay.replaceChildren(createSvgElement("circle", { cx, cy, r: ring.radius }));
    } else {
      this.#overlay.replaceChildren(this.#createPath(line));
    }
    this.#overlay.classList.toggle("lasso", Boolean(isLasso));
    this.svg.append(this.#overlay);
  }

  get #unitLength() {
    return this.#view.side / SIZE;
  }

  #getRelativePosition({ clientX, clientY }) {
    const box = this.svg.getBoundingClientRect();
    return [(clientX - box.left) / box.width, (clientY - box.top) / box.height];
  }

  #toDrawingPoint(position) {
    const { x, y, side } = this.#view;
    const [relativeX, relativeY] = position.map((fraction) => clampValue(fraction, 0.001, 0.999));
    return roundPoint([x + relativeX * side, y + relativeY * side], side);
  }

  #handlePointerDown(event) {
    if (event.button) return;
    const drag = this.#drag;
    const isTouch = event.pointerType === "touch";
    const palmLength = PALM_REJECTION_LENGTH * this.#unitLength;
    if (isTouch && drag && (!drag.isTouch || getStrokeLength(drag.points) > palmLength)) return;

    this.svg.setPointerCapture(event.pointerId);
    if (isTouch) this.#touches.set(event.pointerId, this.#getRelativePosition(event));
    else this.#touches.clear(); // pen or mouse input: earlier touches were the palm
    if (drag) this.#resetCanvas();
    if (this.#touches.size > 1) return;
    this.#drag = { pointer: event.pointerId, isTouch, points: [], tool: TOOLS[this.tool](this.#unitLength) };
    this.#extendDrag(event);
  }

  #handlePointerMove(event) {
    if (this.#touches.has(event.pointerId)) {
      const before = [...this.#touches.values()];
      this.#touches.set(event.pointerId, this.#getRelativePosition(event));
      if (before.length === 2) this.#applyPinch(before, [...this.#touches.values()]);
    }
    if (this.#drag?.pointer === event.pointerId) this.#extendDrag(event);
  }

  #extendDrag(event) {
    const { points, tool } = this.#drag;
    let preview = null;
    for (const sample of [...(event.getCoalescedEvents?.() ?? []), event]) {
      const point = this.#toDrawingPoint(this.#getRelativePosition(sample));
      if (points.length && getDistance(points.at(-1), point) < MIN_POINT_SPACING * this.#unitLength) continue;
      points.push(point);
      preview = tool.updateDrag(points);
    }
    if (preview) this.#renderPreview(preview);
  }

  // Zoom and pan so that the drawing point midway between the two touches stays midway.
  #applyPinch(before, after) {
    const [frame, view] = [this.#frame, this.#view];
    const zoomFactor = getDistance(...after) / getDistance(...before) || 1;
    const side = clampValue(view.side / zoomFactor, frame.side / MAX_ZOOM, frame.side);
    const [x, y] = this.#toDrawingPoint(lerpPoints(...before, 0.5));
    const [relativeX, relativeY] = lerpPoints(...after, 0.5);
    this.#view = {
      x: clampValue(x - relativeX * side, frame.x, frame.x + frame.side - side),
      y: clampValue(y - relativeY * side, frame.y, frame.y + frame.side - side),
      side,
    };
    this.#resetCanvas();
  }

  #handlePointerUp(event) {
    this.#touches.delete(event.pointerId);
    if (this.#drag?.pointer !== event.pointerId) return;
    const { tool, points } = this.#drag;
    this.#resetCanvas();
    tool.finishDrag(points);
  }
}
