// Render a scene. Each thing's opaque silhouette hides the lines behind it, so they follow a drag with no request.
// In a saved file, the server cuts those lines from the geometry.

import { createSvgElement } from "./dom.js";
import { animateDrawing, renderArea, toLinePath } from "./render.js";
import { computeTransform, listVisibleThings } from "./scene-model.js";

const PEN_WIDTH = 0.0036; // as a fraction of the page's longer side

export const createLayers = () => [createSvgElement("g", { class: "backdrop" }), createSvgElement("g")];

export function renderScene(scene) {
  const svg = createSvgElement("svg", { class: "ink scene", "aria-hidden": true }, ...createLayers());
  updateScene(svg, scene);
  return svg;
}

// Make the layers of `svg` show `scene`. Only what they did not show before is rendered and animated.
export function updateScene(svg, scene) {
  svg.setAttribute("viewBox", `0 0 ${scene.width} ${scene.height}`);
  const [backdropLayer, container] = svg.children;
  const penWidth = PEN_WIDTH * Math.max(scene.width, scene.height);
  if (backdropLayer.lines !== scene.backdrop) {
    backdropLayer.lines = scene.backdrop;
    backdropLayer.setAttribute("stroke-width", penWidth);
    backdropLayer.replaceChildren(...scene.backdrop.flatMap((line) => renderBackdropLine(line, scene)));
  }
  const groups = listVisibleThings(scene).map((thing) => {
    const group = [...container.children].find(({ sketch }) => sketch === thing.sketch) ?? renderThing(thing);
    const { scale, offset } = computeTransform(thing);
    group.setAttribute("transform", `translate(${offset}) scale(${scale})`);
    group.setAttribute("stroke-width", penWidth / scale);
    return group;
  });
  const isSameOrder = groups.every((group, index) => group === container.children[index]);
  if (!isSameOrder || groups.length !== container.children.length) container.replaceChildren(...groups);
}

// The page below the line has its colour.
function renderBackdropLine({ strokes, color }, { width, height }) {
  const ring = [...strokes.flat(), [width, height], [0, height]];
  const path = createSvgElement("path", { d: strokes.map(toLinePath).join("") });
  return [renderArea([ring], { class: "fill", fill: color ?? "none" }), path];
}

function renderThing({ id, sketch }) {
  const paths = sketch.strokes.map((stroke) => createSvgElement("path", { d: toLinePath(stroke), pathLength: 1 }));
  const cover = renderArea(sketch.silhouette, { class: "cover" });
  const fill = renderArea(sketch.fill.rings, { class: "fill", fill: sketch.fill.color });
  const hitArea = createSvgElement("path", { class: "hit-area", d: sketch.strokes.map(toLinePath).join("") });
  animateDrawing(paths, sketch.strokes, [fill]);
  const group = createSvgElement("g", { class: "thing", "data-id": id }, cover, fill, ...paths, hitArea);
  return Object.assign(group, { sketch });
}
