// Convert a prefix to the model's guide, and map the model's completion back to the prefix's coordinates.
import { computeFrame, getDistance } from "../../../space/sketchknitter_space/page/geometry.js";
import { toRows, toStrokes } from "./strokes.js";

const SIMPLIFY_TOLERANCE = 0.0125; // for the input prefix, as a fraction of its side
const MAX_SEGMENT_LENGTH = 0.3; // same unit; the model treats a prefix with few points as a small one

const addVectors = (a, b) => [a[0] + b[0], a[1] + b[1]];
const subtractVectors = (a, b) => [a[0] - b[0], a[1] - b[1]];
const scaleVector = (a, factor) => [a[0] * factor, a[1] * factor];
const computeDot = (a, b) => a[0] * b[0] + a[1] * b[1];
const sumValues = (values) => values.reduce((a, b) => a + b, 0);
const getCentroid = (points) => scaleVector(points.reduce(addVectors), 1 / points.length);

/** Return { simplified, guide }: `prefix` in at most `maxPoints`, and its guide rows, centred and `guideSide` across. */
export function encodePrefix(prefix, guideSide, maxPoints) {
  const { x, y, side } = computeFrame(prefix);
  const centre = [x + side / 2, y + side / 2];
  const simplified = simplifyToFit(prefix, side, maxPoints);
  const guide = toRows(simplified).map((row) => [...scaleVector(subtractVectors(row, centre), guideSide / side), row[2], 1]);
  return { simplified, guide };
}

function simplifyToFit(strokes, side, maxPoints) {
  for (let tolerance = SIMPLIFY_TOLERANCE; tolerance < 0.2; tolerance *= 1.5) {
    const sparse = strokes.map((stroke) => simplifyStroke(stroke, tolerance * side));
    const simplified = sparse.map((stroke) => subdivideStroke(stroke, MAX_SEGMENT_LENGTH * side));
    if (simplified.flat().length <= maxPoints) return simplified;
  }
  throw new RangeError(`prefix has too many strokes: ${strokes.length} cannot be simplified to ${maxPoints} points`);
}

/** Return `stroke` simplified to within `tolerance` by the Ramer-Douglas-Peucker algorithm. */
function simplifyStroke(stroke, tolerance) {
  if (stroke.length < 3) return stroke;
  const [first, last] = [stroke[0], stroke.at(-1)];
  const chord = subtractVectors(last, first);
  let [farthestIndex, maxDeviation] = [0, tolerance];
  stroke.forEach((point, index) => {
    const t = computeDot(subtractVectors(point, first), chord) / computeDot(chord, chord) || 0;
    const deviation = getDistance(point, addVectors(first, scaleVector(chord, Math.min(1, Math.max(0, t)))));
    if (deviation > maxDeviation) [farthestIndex, maxDeviation] = [index, deviation];
  });
  if (!farthestIndex) return [first, last];
  const head = simplifyStroke(stroke.slice(0, farthestIndex + 1), tolerance);
  return [...head, ...simplifyStroke(stroke.slice(farthestIndex), tolerance).slice(1)];
}

function subdivideStroke(stroke, maxLength) {
  const pieces = stroke.slice(1).flatMap((end, index) => {
    const [start, chord] = [stroke[index], subtractVectors(end, stroke[index])];
    const length = Math.max(1, Math.ceil(getDistance(start, end) / maxLength));
    return Array.from({ length }, (_, piece) => addVectors(start, scaleVector(chord, (piece + 1) / length)));
  });
  return [stroke[0], ...pieces];
}

/** Return { strokes, alignmentError }: the rows after the prefix, warped as needed to align it with `prefixRows`. */
export function alignCompletion(rows, prefixRows, side) {
  const predictedPrefix = rows.slice(0, prefixRows.length);
  const [from, to] = [getCentroid(predictedPrefix), getCentroid(prefixRows)];
  const getSpread = (points, centre) => Math.hypot(...points.map((point) => getDistance(point, centre)));
  const scale = getSpread(prefixRows, to) / getSpread(predictedPrefix, from) || 1;
  const transformPoint = (point) => addVectors(scaleVector(subtractVectors(point, from), scale), to);
  const anchors = predictedPrefix.map(transformPoint);
  const residuals = anchors.map((anchor, index) => subtractVectors(prefixRows[index], anchor));

  const kernelWidth = 0.15 * side * scale;
  const warpPoint = (point) => {
    const weights = anchors.map((anchor) => Math.exp(-((getDistance(point, anchor) / kernelWidth) ** 2) / 2) + 1e-12);
    const offset = residuals.map((residual, index) => scaleVector(residual, weights[index])).reduce(addVectors);
    return addVectors(point, scaleVector(offset, 1 / sumValues(weights)));
  };
  const strokes = toStrokes(rows.slice(prefixRows.length).map((row) => [...warpPoint(transformPoint(row)), row[2]]));
  const meanError = sumValues(residuals.map((residual) => Math.hypot(...residual))) / residuals.length;
  return { strokes, alignmentError: meanError / (side * scale) };
}
