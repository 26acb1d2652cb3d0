// Bézier smoothing of strokes. This mirrors the library's geometry.py, which documents the constants.
// examples/browser bundles this file and geometry.js, so neither may use the DOM.

import { computeFrame, getDistance, roundPoint } from "./geometry.js";

const CORNER_THRESHOLD = 0.15;
const MAX_SMOOTH_TURN = (115 * Math.PI) / 180;
const MAX_HANDLE_RATIO = 1.5;
const MAX_DEVIATION = 0.015;
const SAMPLE_SPACING = 0.008; // between the points of a flattened curve, as a fraction of the sketch's side

// Return the cubic Bézier segments of `stroke`, each as [start, handle, handle, end].
export function computeBezierSegments(stroke, side) {
  const points = stroke.filter((point, i) => !i || getDistance(point, stroke[i - 1]) > 0);
  const edges = points.slice(1).map(([x, y], i) => ({
    length: getDistance([x, y], points[i]),
    angle: Math.atan2(y - points[i][1], x - points[i][0]),
  }));
  const isOpen = getDistance(points[0], points.at(-1)) > 0;

  function computeTurn(index) {
    if (isOpen) index = Math.min(Math.max(index, 1), edges.length - 1);
    const [before, after] = [edges.at(index - 1), edges[index % edges.length]];
    const turn = Math.atan2(Math.sin(after.angle - before.angle), Math.cos(after.angle - before.angle));
    const isCorner =
      turn ** 2 * Math.max(before.length, after.length) > CORNER_THRESHOLD * side || Math.abs(turn) > MAX_SMOOTH_TURN;
    return { turn: isCorner ? 0 : turn, maxLength: MAX_HANDLE_RATIO * Math.min(before.length, after.length) };
  }

  // `direction` is 1 for the outgoing handle of points[index], and -1 for the incoming one.
  function computeHandle(index, edge, direction) {
    const { turn, maxLength } = computeTurn(index);
    const angle = (-direction * turn) / 2;
    let handleLength = Math.min(edge.length, maxLength) / (3 * Math.cos(angle / 2) ** 2);
    handleLength /= Math.max(1, (handleLength * Math.abs(Math.sin(angle))) / (MAX_DEVIATION * side));
    const [x, y] = points[index];
    const offset = direction * handleLength;
    return [x + offset * Math.cos(edge.angle + angle), y + offset * Math.sin(edge.angle + angle)];
  }

  return edges.map((edge, i) => [points[i], computeHandle(i, edge, 1), computeHandle(i + 1, edge, -1), points[i + 1]]);
}

// Return SVG path data for the smoothed `stroke`. A dot becomes a zero-length line, which round caps make visible.
export function toCurvePath(stroke, side) {
  const points = computeBezierSegments(stroke, side).flatMap((segment) => segment.slice(1));
  const [start, ...others] = [stroke[0], ...points].map((point) => roundPoint(point, side));
  return others.length ? `M${start}C${others.join(" ")}` : `M${start}L${start}`;
}

// Return `strokes`, with those from index `kept` on smoothed and densely sampled, like pen input.
export function flattenCurves({ strokes, kept = Infinity }) {
  const { side } = computeFrame(strokes);
  return strokes.map((stroke, index) => {
    if (index < kept) return stroke;
    return [stroke[0], ...computeBezierSegments(stroke, side).flatMap((segment) => sampleSegment(segment, side))];
  });
}

function sampleSegment([a, b, c, d], side) {
  const count = Math.ceil(getDistance(a, d) / (SAMPLE_SPACING * side));
  return Array.from({ length: count }, (_, index) => {
    const t = (index + 1) / count;
    const s = 1 - t;
    const point = [0, 1].map((axis) => s ** 3 * a[axis] + 3 * s * t * (s * b[axis] + t * c[axis]) + t ** 3 * d[axis]);
    return roundPoint(point, side);
  });
}
