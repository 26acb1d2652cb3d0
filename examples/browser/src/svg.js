// Render sketches as SVG, with the demo page's curves.
import { toCurvePath } from "../../../space/sketchknitter_space/page/curves.js";
import { computeFrame, projectStroke, roundPoint } from "../../../space/sketchknitter_space/page/geometry.js";
import { parseSketch } from "./strokes.js";

const FILL_FRACTION = 0.9; // of the image, spanned by a sketch's longest side
const SIZE_TO_STROKE_WIDTH = 80;

const escapeXml = (text) =>
  String(text)
    .toWellFormed()
    .replace(/[\p{Cc}\uFFFE\uFFFF]/gu, " ")
    .replace(/[<>&"']/g, (character) => `&#${character.charCodeAt(0)};`);

function validatePositive(numbers) {
  for (const [name, value] of Object.entries(numbers)) {
    if (!(Number.isFinite(value) && value > 0)) throw new RangeError(`${name} must be a number above 0, got ${value}`);
  }
}

export function toPathData(sketch, { smooth = true, side } = {}) {
  const strokes = parseSketch(sketch, "sketch");
  if (!strokes.length) return "";
  side ??= computeFrame(strokes).side;
  validatePositive({ side });
  const toPolylinePath = (stroke) => `M${stroke.map((point) => roundPoint(point, side)).join(" ")}h0`;
  return strokes.map((stroke) => (smooth ? toCurvePath(stroke, side) : toPolylinePath(stroke))).join("");
}

export function toSvg(sketch, options = {}) {
  const { size = 256, strokeWidth = size / SIZE_TO_STROKE_WIDTH, color = "black", title, smooth } = options;
  validatePositive({ size, strokeWidth });
  const strokes = parseSketch(sketch, "sketch");
  const frame = computeFrame(strokes, FILL_FRACTION);
  const side = size * FILL_FRACTION;
  const paths = strokes.map((stroke) => `<path d="${toPathData([projectStroke(stroke, frame, size)], { smooth, side })}"/>`);
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${size}" height="${size}" viewBox="0 0 ${size} ${size}" role="img"`,
    ` fill="none" stroke="${escapeXml(color)}" stroke-width="${strokeWidth}" stroke-linecap="round" stroke-linejoin="round">`,
    title ? `<title>${escapeXml(title)}</title>` : "",
    ...paths,
    "</svg>",
  ].join("");
}
