// The editable scene: its selection, its undo history, and dragging by mouse, touch or pen.
// It dispatches "change" after any update, and "commit" after one that a link must record.

import { createSvgElement } from "./dom.js";
import { computeBounds, getDistance } from "./geometry.js";
import { placeThing, updateThing } from "./scene-model.js";
import { createLayers, updateScene } from "./scene-render.js";

const MAX_HISTORY_LENGTH = 200;
const [HANDLE_RADIUS, HANDLE_TOUCH_RADIUS, BOX_PADDING] = [8, 22, 5]; // CSS pixels

export class SceneEditor extends EventTarget {
  scene = null;
  #history = []; // the scenes before each edit
  #selectedId = null;
  #drag = null; // { pointerId, start, scene, isResize }, of which `scene` is as before the drag
  #box = createSvgElement("rect", { class: "box" });
  #handle = createSvgElement("circle", { class: "handle" });
  #overlay = createSvgElement("g", { class: "selection" }, this.#box, this.#handle);

  constructor(svg) {
    super();
    this.svg = svg;
    svg.append(...createLayers(), this.#overlay);
    svg.addEventListener("pointerdown", (event) => this.#startDrag(event));
    svg.addEventListener("pointermove", (event) => this.#extendDrag(event));
    svg.addEventListener("pointerup", (event) => this.#finishDrag(event));
    svg.addEventListener("pointercancel", (event) => this.#finishDrag(event));
    // A touch on a thing drags it, and any other scrolls the page.
    svg.addEventListener("touchstart", (event) => this.#drag && event.preventDefault(), { passive: false });
    new ResizeObserver(() => this.#renderSelection()).observe(svg);
  }

  get selectedThing() {
    const thing = this.scene?.things[this.#selectedId];
    return thing && !thing.isRemoved ? thing : null;
  }

  get canUndo() {
    return this.#history.length > 0;
  }

  openScene(scene) {
    [this.#history, this.#selectedId, this.#drag] = [[], null, null];
    this.#showScene(scene);
  }

  selectThing(id) {
    this.#selectedId = id;
    this.#showScene(this.scene);
  }

  editThing(id, changes) {
    const previous = this.scene;
    this.scene = updateThing(previous, id, changes);
    this.#commitScene(previous);
  }

  undoEdit() {
    if (!this.canUndo) return;
    this.#showScene(this.#history.pop());
    this.dispatchEvent(new Event("commit"));
  }

  #commitScene(previous) {
    this.#history = [...this.#history, previous].slice(-MAX_HISTORY_LENGTH);
    this.#showScene(this.scene);
    this.dispatchEvent(new Event("commit"));
  }

  #showScene(scene) {
    this.scene = scene;
    updateScene(this.svg, scene);
    this.#renderSelection();
    this.dispatchEvent(new Event("change"));
  }

  // The handle stays on the page, even when the box touches an edge.
  #renderSelection() {
    const thing = this.selectedThing;
    const pixelWidth = this.svg.getBoundingClientRect().width;
    this.#overlay.style.display = thing && pixelWidth ? "" : "none";
    if (!thing || !pixelWidth) return;
    const pixel = this.scene.width / pixelWidth;
    const { left, right, top, bottom } = computeBounds(placeThing(thing).strokes);
    const [padding, radius] = [BOX_PADDING * pixel, HANDLE_RADIUS * pixel];
    const size = { width: right - left + 2 * padding, height: bottom - top + 2 * padding };
    setAttributes(this.#box, { x: left - padding, y: top - padding, ...size, rx: padding });
    setAttributes(this.#handle, {
      cx: Math.min(right + padding, this.scene.width - 2 * radius),
      cy: Math.min(bottom + padding, this.scene.height - 2 * radius),
      r: radius,
      "stroke-width": 2 * (HANDLE_TOUCH_RADIUS * pixel - radius), // a transparent margin that takes touches
    });
  }

  #toScenePoint({ clientX, clientY }) {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(this.svg.getScreenCTM().inverse());
    return [x, y];
  }

  #startDrag(event) {
    if (event.button || this.#drag || !this.scene) return;
    const isResize = event.target === this.#handle;
    const group = event.target.closest(".thing");
    if (!isResize && event.target !== this.#box) this.selectThing(group ? Number(group.dataset.id) : null);
    if (!this.selectedThing) return;
    this.svg.setPointerCapture(event.pointerId);
    this.svg.focus({ preventScroll: true });
    this.#drag = { pointerId: event.pointerId, start: this.#toScenePoint(event), scene: this.scene, isResize };
  }

  #extendDrag(event) {
    if (this.#drag?.pointerId !== event.pointerId) return;
    const { start, scene, isResize } = this.#drag;
    const [thing, point] = [scene.things[this.#selectedId], this.#toScenePoint(event)];
    const { left, right, top, bottom } = computeBounds(placeThing(thing).strokes);
    const centre = [(left + right) / 2, (top + bottom) / 2];
    const changes = isResize
      ? { scale: (thing.scale * getDistance(point, centre)) / Math.max(1, getDistance(start, centre)) }
      : { x: thing.x + point[0] - start[0], y: thing.y + point[1] - start[1] };
    this.#showScene(updateThing(this.scene, thing.id, changes));
  }

  #finishDrag(event) {
    if (this.#drag?.pointerId !== event.pointerId) return;
    const { scene } = this.#drag;
    this.#drag = null;
    if (this.scene !== scene) this.#commitScene(scene);
  }
}

function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
}
