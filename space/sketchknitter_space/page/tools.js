// The canvas tools. Each factory takes `unitLength`, the size of one viewBox unit in drawing coordinates.
// `updateDrag(points)` returns a preview, and `finishDrag(points)` updates the store.

import {
  computeFrame,
  eraseCircle,
  getDistance,
  getStrokeLength,
  intersectsCircle,
  isInPolygon,
  lerpPoints,
} from "./geometry.js";
import { areSameStrokes, store } from "./store.js";

const ERASER_RADIUS = 22;
const TAP_RADIUS = 16;

function createPen() {
  const { strokes } = store.drawing;
  return {
    updateDrag: (points) => ({ line: points }),
    finishDrag: (points) => store.applyChanges({ strokes: [...strokes, points] }),
  };
}

function createEraser(unitLength) {
  const radius = ERASER_RADIUS * unitLength;
  let { strokes } = store.drawing;
  return {
    // A fast drag reports sparse points, so erase along the segment between them.
    updateDrag(points) {
      const [from, to] = [points.at(-2) ?? points[0], points.at(-1)];
      const sampleCount = Math.ceil(getDistance(from, to) / (radius / 2)) || 1;
      for (let sample = 1; sample <= sampleCount; sample++)
        strokes = eraseCircle(strokes, lerpPoints(from, to, sample / sampleCount), radius);
      return { strokes, ring: { centre: to, radius: ERASER_RADIUS } };
    },
    finishDrag: () => commitErasure(strokes),
  };
}

// A tap toggles a stroke's selection. A lasso adds the strokes that lie mostly inside it.
function createSelector(unitLength) {
  const { drawing, selection } = store;
  const indices = [...drawing.strokes.keys()];

  function toggleStrokeAt(point) {
    const isHit = (index, radius) => intersectsCircle(drawing.strokes[index], point, radius * unitLength);
    const findStrokeWithin = (radius) => indices.findLast((index) => isHit(index, radius));
    const hitIndex = findStrokeWithin(TAP_RADIUS / 3) ?? findStrokeWithin(TAP_RADIUS);
    if (hitIndex === undefined) return [];
    return selection.includes(hitIndex) ? selection.filter((index) => index !== hitIndex) : [...selection, hitIndex];
  }

  function selectInLasso(polygon) {
    const isInside = (stroke) => stroke.filter((point) => isInPolygon(polygon, point)).length > stroke.length / 2;
    return indices.filter((index) => selection.includes(index) || isInside(drawing.strokes[index]));
  }

  return {
    updateDrag: (points) => ({ line: points, isLasso: true }),
    finishDrag(points) {
      const isTap = getStrokeLength(points) < TAP_RADIUS * unitLength;
      store.selectStrokes(isTap ? toggleStrokeAt(points[0]) : selectInLasso(points));
    },
  };
}

export const TOOLS = { pen: createPen, eraser: createEraser, selector: createSelector };

// Erase about 25% of the length of the selected strokes, at random positions. What remains of them stays selected.
export function damageDrawing() {
  const { drawing, selection } = store;
  const targetIndices = selection.length ? selection : [...drawing.strokes.keys()];
  const pieces = drawing.strokes.map((stroke) => [stroke]); // what remains of each stroke
  const getTargets = () => targetIndices.flatMap((index) => pieces[index]);
  const getTargetLength = () => getTargets().reduce((sum, stroke) => sum + getStrokeLength(stroke), 0);
  const initialLength = getTargetLength();
  const side = selection.length ? computeFrame(getTargets(), 0.8).side : drawing.frame.side;
  for (let sample = 0; sample < 40 && getTargetLength() > 0.75 * initialLength; sample++) {
    const points = getTargets().flat();
    const centre = points[Math.floor(Math.random() * points.length)];
    for (const index of targetIndices) pieces[index] = eraseCircle(pieces[index], centre, side / 18);
  }
  const [strokes, selectedStrokes] = [pieces.flat(), new Set(selection.length ? getTargets() : [])];
  const selectedIndices = [...strokes.keys()].filter((index) => selectedStrokes.has(strokes[index]));
  commitErasure(strokes, selectedIndices);
}

function commitErasure(strokes, selectedIndices = []) {
  if (!areSameStrokes(strokes, store.drawing.strokes)) store.applyChanges({ strokes, isCut: true }, selectedIndices);
}
