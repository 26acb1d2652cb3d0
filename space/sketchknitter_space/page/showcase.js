// The first screen's example scene, which is drawn afresh on each visit and opens in the "Scene" tab.

import { config, findElement } from "./dom.js";
import { openTab } from "./router.js";
import { createScene } from "./scene-model.js";
import { renderScene } from "./scene-render.js";
import { callEndpoint } from "./server.js";

const showcase = findElement("#showcase");
const [words] = config.scenes;
let isRequested = false;

export function setShowcaseVisible(isVisible) {
  showcase.hidden = !isVisible || !words;
  if (!showcase.hidden && !isRequested) loadShowcase();
}

async function loadShowcase() {
  isRequested = true;
  const paper = showcase.querySelector(".picture");
  paper.ariaBusy = "true";
  showcase.querySelector("q").textContent = words;
  showcase.onclick = () => openTab("scene", { words });
  try {
    const response = await callEndpoint("scene", { text: words });
    paper.replaceChildren(renderScene(createScene(response)));
    showcase.onclick = () => openTab("scene", { words, seed: response.seed });
  } catch {
    [showcase.hidden, isRequested] = [true, false]; // a background request, so its failure is not reported
  }
  paper.ariaBusy = null;
}
