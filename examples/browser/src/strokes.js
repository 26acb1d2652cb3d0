// A sketch is a list of strokes, a stroke is a list of [x, y] points with y down, and a row is [x, y, pen].

const MAX_POINT_COUNT = 50_000;

const isPoint = (point) => Array.isArray(point) && point.length === 2 && point.every(Number.isFinite);

/** Return the strokes of `sketch` that have points. Throw unless it is a sketch; `name` is for the error message. */
export function parseSketch(sketch, name) {
  if (!Array.isArray(sketch)) throw new TypeError(`${name} must be an array of strokes, got ${sketch}`);
  const invalidIndex = sketch.findIndex((stroke) => !Array.isArray(stroke) || !stroke.every(isPoint));
  if (invalidIndex >= 0) throw new TypeError(`stroke ${invalidIndex} of ${name} must be an array of finite [x, y] points`);
  const pointCount = sketch.flat().length;
  if (pointCount > MAX_POINT_COUNT) {
    throw new RangeError(`${name} has ${pointCount} points, which exceeds the maximum of ${MAX_POINT_COUNT}`);
  }
  return sketch.filter((stroke) => stroke.length);
}

/** Return rows whose pen is 1 at the last point of a stroke and -1 elsewhere. */
export const toRows = (sketch) =>
  sketch.flatMap((stroke) => stroke.map(([x, y], index) => [x, y, index === stroke.length - 1 ? 1 : -1]));

export function toStrokes(rows) {
  const strokes = [[]];
  for (const [x, y, pen] of rows) {
    strokes.at(-1).push([x, y]);
    if (pen > 0) strokes.push([]);
  }
  return strokes.filter((stroke) => stroke.length);
}
