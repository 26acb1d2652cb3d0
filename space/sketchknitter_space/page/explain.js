// The "How it works" tab.

import { createAction } from "./actions.js";
import { saveTabState } from "./router.js";
import { addSubmitHandler, config, createSvgElement, findElement } from "./dom.js";
import { renderSketch } from "./render.js";
import { Player } from "./player.js";
import { bindBrowseButton, callWithPrompt } from "./categories.js";

const PLOT = { left: 44, right: 385, top: 15, bottom: 205 };

const form = findElement("#again");
const field = form.elements.category;
let trajectory = null;

const createLine = ([x1, y1], [x2, y2], className) => createSvgElement("line", { x1, y1, x2, y2, class: className });
const createDot = ([cx, cy], r, className = "") => createSvgElement("circle", { cx, cy, r, class: className });
const createLabel = (text, x, y, anchor, className = "") =>
  createSvgElement("text", { x, y, "text-anchor": anchor, class: className }, text);
const formatPercent = (fraction) => `${Math.round(fraction * 100)}%`;

// Most steps are at low timesteps, so the x axis has a square-root scale.
const toPlotX = (timestep) => PLOT.right - (PLOT.right - PLOT.left) * Math.sqrt(timestep / trajectory.timesteps[0]);
const toPlotY = (probability) => PLOT.bottom - (PLOT.bottom - PLOT.top) * probability;
const createGridLine = (probability, className) =>
  createLine([PLOT.left, toPlotY(probability)], [PLOT.right, toPlotY(probability)], className);

function createAxes() {
  const maxTimestep = trajectory.timesteps[0];
  const gridLines = [0, 0.5, 1].flatMap((fraction) => [
    createGridLine(fraction, "rule"),
    createLabel(formatPercent(fraction), PLOT.left - 5, toPlotY(fraction) + 4, "end"),
  ]);
  const ticks = [1, 0.5, 0.2, 0.05, 0].map((fraction) =>
    createLabel(Math.round(fraction * (maxTimestep + 1)), toPlotX(fraction * maxTimestep), 224, "middle"),
  );
  return [...gridLines, ...ticks, createLabel("timestep, from noise to drawing", 212, 244, "middle")];
}

function createPlot(step) {
  const { timesteps, recognizability, threshold } = trajectory;
  const points = recognizability.map((probability, index) => [toPlotX(timesteps[index]), toPlotY(probability)]);
  const classNames = recognizability.map((probability) => (probability < threshold ? "skip" : "walk"));
  const steps = points.slice(1).map((point, index) => createLine(points[index], point, classNames[index]));
  const dots = points.map((point, index) => (index === step ? createDot(point, 6, "here") : createDot(point, 2.5)));
  const text = `threshold, ${formatPercent(threshold)}`;
  const thresholdLabel = createLabel(text, PLOT.right, toPlotY(threshold) - 5, "end", "threshold");
  return [...createAxes(), createGridLine(threshold, "threshold"), thresholdLabel, ...steps, ...dots];
}

function describeSavings() {
  const [steps, baseline] = [trajectory.timesteps.length, trajectory.steps_without_skips];
  if (!baseline) return "This model has no shortcut, so it takes every step.";
  if (steps >= baseline) return `This sketch was recognizable from the start, so it took all ${steps} steps.`;
  const saved = formatPercent(1 - steps / baseline);
  return `The shortcut took ${steps} steps. Without its skips it takes ${baseline}, so it saved ${saved} of the work.`;
}

const player = new Player(findElement("#explain .player"), 170, (step) => {
  const { timesteps, threshold } = trajectory;
  const hasShortcut = threshold !== null;
  findElement("#noisy").replaceChildren(renderSketch({ strokes: trajectory.noisy[step].strokes }));
  findElement("#guess").replaceChildren(renderSketch(trajectory.sketches[step]));
  findElement("#plot").replaceChildren(...(hasShortcut ? createPlot(step) : []));
  findElement("#plot").parentElement.hidden = !hasShortcut;
  findElement("#where").textContent = `Step ${step + 1} of ${timesteps.length}, at timestep ${timesteps[step]}`;
});

async function explainSketch(signal, { seed = null, isNew = true } = {}) {
  const words = field.value.trim();
  trajectory = await callWithPrompt(field, "explain", { seed }, signal);
  const { category } = trajectory.sketches.at(-1);
  findElement("#guess-caption").textContent = category ? `The model's guess: ${category}` : "The model's guess";
  findElement("#saving").textContent = describeSavings();
  player.loadFrames(trajectory.timesteps.length);
  saveTabState("explain", { words, seed: trajectory.seed }, { isNew });
}

const runExplain = createAction(findElement(".story"), explainSketch, field);

export function restoreExplain({ words, seed }) {
  field.value = words ?? (seed ? "" : (config.featured[0] ?? ""));
  return runExplain({ seed: seed ? Number(seed) : null, isNew: false });
}

addSubmitHandler(form, runExplain);
bindBrowseButton(field, runExplain);
