// The module's public names. sketchknitter.d.ts documents them.
export { SketchKnitter } from "./model.js";
export { toPathData, toSvg } from "./svg.js";
