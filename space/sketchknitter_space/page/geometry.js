// Geometry on strokes. A point is [x, y], a stroke is a list of points, and a frame is a square { x, y, side }.

export const getDistance = ([x, y], [u, v]) => Math.hypot(x - u, y - v);

export const clampValue = (value, min, max) => Math.min(Math.max(value, min), max);

export const lerpPoints = (start, end, fraction) => start.map((value, axis) => value + (end[axis] - value) * fraction);

export function getStrokeLength(stroke) {
  let length = 0;
  for (let index = 1; index < stroke.length; index++) length += getDistance(stroke[index - 1], stroke[index]);
  return length;
}

export function computeBounds(strokes) {
  let [left, right, top, bottom] = [Infinity, -Infinity, Infinity, -Infinity];
  for (const [x, y] of strokes.flat()) {
    [left, right, top, bottom] = [Math.min(left, x), Math.max(right, x), Math.min(top, y), Math.max(bottom, y)];
  }
  return { left, right, top, bottom };
}

// Return the centred frame of which `strokes` span `fillFraction`. A single point has an extent of 1.
export function computeFrame(strokes, fillFraction = 1) {
  const { left, right, top, bottom } = computeBounds(strokes);
  const side = (Math.max(right - left, bottom - top) || 1) / fillFraction;
  return { x: (left + right - side) / 2, y: (top + bottom - side) / 2, side };
}

export function isInFrame(frame, [x, y]) {
  return x >= frame.x && x <= frame.x + frame.side && y >= frame.y && y <= frame.y + frame.side;
}

// Return `stroke` mapped from `frame` to the square [0, size] x [0, size].
export function projectStroke(stroke, frame, size) {
  const scale = size / frame.side;
  return stroke.map(([x, y]) => [(x - frame.x) * scale, (y - frame.y) * scale]);
}

// Return `point` rounded to 5 significant digits of `side`. More would be invisible and enlarge requests.
export function roundPoint(point, side) {
  const decimals = clampValue(4 - Math.floor(Math.log10(side)), 0, 100);
  return point.map((value) => Number(value.toFixed(decimals)));
}

// Return [entryT, exitT] of a segment in a circle, with t = 0 at `start` and 1 at `end`, or null if they are disjoint.
function intersectSegment(start, end, centre, radius) {
  const length = getDistance(start, end);
  if (!length) return getDistance(start, centre) < radius ? [0, 1] : null;
  const dotProduct = (centre[0] - start[0]) * (end[0] - start[0]) + (centre[1] - start[1]) * (end[1] - start[1]);
  const nearestT = dotProduct / length ** 2;
  const centreDistance = getDistance(lerpPoints(start, end, nearestT), centre);
  if (centreDistance >= radius) return null;
  const halfChord = Math.sqrt(radius ** 2 - centreDistance ** 2) / length;
  return nearestT - halfChord < 1 && nearestT + halfChord > 0 ? [nearestT - halfChord, nearestT + halfChord] : null;
}

export function intersectsCircle(stroke, centre, radius) {
  return stroke.some((point, index) => intersectSegment(stroke[index - 1] ?? point, point, centre, radius));
}

// Return `strokes` without the parts inside a circle. Unaffected strokes keep their identity.
export function eraseCircle(strokes, centre, radius) {
  return strokes.flatMap((stroke) => clipStroke(stroke, centre, radius));
}

function clipStroke(stroke, centre, radius) {
  if (!intersectsCircle(stroke, centre, radius)) return [stroke];
  const pieces = [getDistance(stroke[0], centre) < radius ? [] : [stroke[0]]];
  for (let index = 1; index < stroke.length; index++) {
    const [start, end] = [stroke[index - 1], stroke[index]];
    const interval = intersectSegment(start, end, centre, radius);
    if (!interval) {
      pieces.at(-1).push(end);
      continue;
    }
    const [entryT, exitT] = interval;
    if (entryT > 0) pieces.at(-1).push(lerpPoints(start, end, entryT));
    pieces.push(exitT < 1 ? [lerpPoints(start, end, exitT), end] : []);
  }
  return pieces.filter((piece) => getStrokeLength(piece) > radius / 20);
}

// Return whether [x, y] is inside `polygon`, by the even-odd rule.
export function isInPolygon(polygon, [x, y]) {
  const crossings = polygon.filter((end, index) => {
    const start = polygon.at(index - 1);
    const spansRay = start[1] > y !== end[1] > y;
    return spansRay && lerpPoints(start, end, (y - start[1]) / (end[1] - start[1]))[0] > x;
  });
  return crossings.length % 2 === 1;
}
