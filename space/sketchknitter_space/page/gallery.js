// The gallery of generated sketches, with its colour switch and its edit, morph and save actions.

import { openTab } from "./router.js";
import { createButton, createElement, findElement, findElements } from "./dom.js";
import { openOnCanvas } from "./draw.js";
import { promptForKeyframe, setMorphGallery } from "./morph.js";
import { createTemplateBadge, renderSketch } from "./render.js";
import { bindDownload } from "./download.js";

export const gallery = findElement("#gallery");
export const colorSwitch = findElement("#gallery-color");
let gallerySketches = [];

// Show `sketches`, followed by placeholders up to `count`. A sketch that is shown already keeps its card.
// "More like this" dispatches a "vary" event, whose `detail` is the sketch's index.
export function showGallery(sketches, seed, count = sketches.length) {
  const keptCount = gallerySketches.findLastIndex((sketch, index) => sketch === sketches[index]) + 1;
  const keptCards = [...gallery.querySelectorAll("figure")].slice(0, keptCount);
  for (const child of [...gallery.children]) if (!keptCards.includes(child)) child.remove();
  gallery.append(...sketches.slice(keptCount).map((sketch, offset) => createCard(sketch, keptCount + offset)));
  for (let index = sketches.length; index < count; index++) {
    gallery.append(createElement("div", { className: "card placeholder" }));
  }
  gallerySketches = sketches;
  setMorphGallery(sketches);
  findElement("#seed").textContent = `Seed ${seed}`;
  findElement("#gallery-tools").hidden = false;
}

function createCard(sketch, index) {
  function editSketch() {
    openOnCanvas(sketch);
    openTab("draw");
  }

  function createSaveButton(suffix) {
    const control = createElement("button", { title: `Save as ${suffix.toUpperCase()}` }, suffix.toUpperCase());
    return bindDownload(control, () => buildSaveRequest([sketch], suffix));
  }

  const requestVariations = () => gallery.dispatchEvent(new CustomEvent("vary", { detail: index }));
  const links = createElement(
    "div",
    { className: "links" },
    createButton("More like this", requestVariations, { className: "more" }),
    createButton("Edit", editSketch, { title: "Send to the canvas" }),
    createButton("Morph", () => promptForKeyframe(sketch), { title: "Use as one end of a morph" }),
    createSaveButton("svg"),
    createSaveButton("png"),
  );
  const caption = createElement("figcaption", {}, sketch.category ?? "");
  const heading = createElement("div", { className: "caption" }, caption);
  if (sketch.from_template) heading.append(createTemplateBadge());
  const image = renderSketch(sketch, { animateFrom: 0, isFilled: true });
  return createElement("figure", { className: "card" }, heading, image, links);
}

function buildSaveRequest(sketches, suffix) {
  const transparent = suffix === "png" && findElement("#transparent").checked;
  const drawings = sketches.map(({ fill, ...drawing }) => drawing);
  return ["write_all", { sketches: drawings, suffix, fill: colorSwitch.checked, transparent }];
}

for (const control of findElements("[data-save-all]")) {
  bindDownload(control, () => buildSaveRequest(gallerySketches, control.dataset.saveAll));
}
