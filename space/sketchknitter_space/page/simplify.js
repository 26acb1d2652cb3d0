// Reduce a drawing to the size that a request may have.

import { clampValue, computeFrame, getDistance, lerpPoints } from "./geometry.js";

const INITIAL_TOLERANCE = 1e-4; // as a fraction of the drawing's side

const countPoints = (strokes) => strokes.reduce((sum, stroke) => sum + stroke.length, 0);

// Return `strokes` with at most `maxPoints` points, by passes at a doubling tolerance. Endpoints are always kept.
export function simplifyToLimit(strokes, maxPoints) {
  let simplified = strokes;
  for (let fraction = INITIAL_TOLERANCE; countPoints(simplified) > maxPoints && fraction < 2; fraction *= 2) {
    const tolerance = fraction * computeFrame(simplified).side;
    simplified = simplified.map((stroke) => decimateStroke(stroke, tolerance));
  }
  return simplified;
}

// Drop each odd point that is within `tolerance` of the segment between its neighbours. Unlike Douglas-Peucker,
// this takes linear time on a zigzag.
function decimateStroke(stroke, tolerance) {
  const isRedundant = (point, index) => getSegmentDistance(point, stroke[index - 1], stroke[index + 1]) <= tolerance;
  return stroke.filter((point, index) => index % 2 === 0 || index === stroke.length - 1 || !isRedundant(point, index));
}

function getSegmentDistance(point, start, end) {
  const dotProduct = (point[0] - start[0]) * (end[0] - start[0]) + (point[1] - start[1]) * (end[1] - start[1]);
  const fraction = clampValue(dotProduct / getDistance(start, end) ** 2 || 0, 0, 1);
  return getDistance(point, lerpPoints(start, end, fraction));
}
