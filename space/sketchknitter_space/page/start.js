// The entry point. Each tab requests its sketches when it is first opened.

import { initTabs } from "./router.js";
import { knownCategories } from "./categories.js";
import { createElement, findElement, root } from "./dom.js";
import { restoreDraw } from "./draw.js";
import { restoreExplain } from "./explain.js";
import { restoreGenerate } from "./generate.js";
import { restoreMorph } from "./morph.js";
import { restoreScene } from "./scene.js";
import { store } from "./store.js";

findElement("#categories").append(...knownCategories.map((value) => createElement("option", { value })));
await store.restoreState();
root.inert = false;
initTabs({
  generate: restoreGenerate,
  scene: restoreScene,
  draw: restoreDraw,
  morph: restoreMorph,
  explain: restoreExplain,
});
