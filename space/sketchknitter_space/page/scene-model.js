// A scene is { width, height, things, backdrop }, and is immutable. `backdrop` has the lines of the ground or water.
// A thing has:
//   id         its index in the server's scene
//   original   the sketch that the server laid out, with `fill` and `silhouette`
//   sketch     `original`, or another drawing fitted to its box, whose seed is `seed`
//   x, y       the offset of its box's centre
//   scale      about that centre
//   layer      things are drawn in the order of this, which starts as `id`
//   isRemoved

import { clampValue, computeBounds } from "./geometry.js";

const MIN_SIDE = 0.03; // of a thing, as a fraction of the page's width
const EDIT_PATTERN = /(\d+)_(-?\d+)_(-?\d+)_(\d+)_(\d+)_([01])_(\d*)/g;

export function createScene({ sketches, backdrop, page_size: [width, height] }) {
  const things = sketches.map(({ unclipped }, id) => {
    const placement = { x: 0, y: 0, scale: 1, layer: id, isRemoved: false };
    return { id, original: unclipped, sketch: unclipped, seed: null, ...placement };
  });
  return { width, height, things, backdrop };
}

export const listVisibleThings = ({ things }) =>
  things.filter(({ isRemoved }) => !isRemoved).toSorted((first, second) => first.layer - second.layer);

function measureBox({ strokes }) {
  const { left, right, top, bottom } = computeBounds(strokes);
  return { centre: [(left + right) / 2, (top + bottom) / 2], width: right - left || 1, height: bottom - top || 1 };
}

const roundIntoRange = (value, min, max) => clampValue(Math.round(value), Math.ceil(min), Math.floor(max));

// Return `scene` with `changes` to thing `id`, which stays within the page. Values are rounded as in a link.
export function updateThing(scene, id, changes) {
  const thing = { ...scene.things[id], ...changes };
  const { width, height } = measureBox(thing.sketch);
  const minScale = Math.min(1, (MIN_SIDE * scene.width) / Math.max(width, height));
  const maxScale = Math.min(scene.width / width, scene.height / height);
  thing.scale = roundIntoRange(100 * thing.scale, 100 * minScale, 100 * maxScale) / 100;
  const { left, right, top, bottom } = computeBounds(placeThing({ ...thing, x: 0, y: 0 }).strokes);
  thing.x = roundIntoRange(thing.x, -left, scene.width - right);
  thing.y = roundIntoRange(thing.y, -top, scene.height - bottom);
  return { ...scene, things: scene.things.with(id, thing) };
}

// Return { scale, offset } that map a point of `thing.sketch` to the page.
export function computeTransform({ original, x, y, scale }) {
  const { centre } = measureBox(original);
  return { scale, offset: [centre[0] * (1 - scale) + x, centre[1] * (1 - scale) + y] };
}

function transformSketch(sketch, { scale, offset }) {
  const transformPoint = (point) => point.map((value, axis) => Math.round(100 * (value * scale + offset[axis])) / 100);
  const transformLines = (lines) => lines.map((line) => line.map(transformPoint));
  const fill = { ...sketch.fill, rings: transformLines(sketch.fill.rings) };
  return { ...sketch, strokes: transformLines(sketch.strokes), silhouette: transformLines(sketch.silhouette), fill };
}

// Return the sketch of `thing` in the page's coordinates.
export const placeThing = (thing) => transformSketch(thing.sketch, computeTransform(thing));

// Return `sketch` in the colour of `original`, standing on the middle of its base, and with as long a diagonal.
export function fitSketch(sketch, original) {
  const [source, target] = [sketch, original].map(measureBox);
  const scale = Math.hypot(target.width, target.height) / Math.hypot(source.width, source.height);
  const getBase = ({ centre: [x, y], height }) => [x, y + height / 2];
  const offset = getBase(target).map((value, axis) => value - scale * getBase(source)[axis]);
  const colored = { ...sketch, color: original.color, fill: { ...sketch.fill, color: original.fill.color } };
  return transformSketch(colored, { scale, offset });
}

// Return the changes to the things of `scene`, in characters that a URL does not escape.
export function formatEdits({ things }) {
  const isEdited = ({ id, x, y, scale, layer, isRemoved, seed }) =>
    x || y || scale !== 1 || layer !== id || isRemoved || seed !== null;
  const formatEdit = ({ id, x, y, scale, layer, isRemoved, seed }) =>
    [id, x, y, Math.round(100 * scale), layer, Number(isRemoved), seed].join("_");
  return things.filter(isEdited).map(formatEdit).join("*");
}

// Return a Map from the id of a thing in `scene` to its changes.
export function parseEdits(text, scene) {
  const edits = [...text.matchAll(EDIT_PATTERN)].map(([, ...fields]) => {
    const [id, x, y, percent, layer, removed, seed] = fields.map((field) => (field ? Number(field) : null));
    return [id, { x, y, scale: percent / 100, layer, isRemoved: Boolean(removed), seed }];
  });
  return new Map(edits.filter(([id]) => id < scene.things.length));
}
