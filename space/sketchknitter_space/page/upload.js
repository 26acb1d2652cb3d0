// Open a file on the canvas. Large images are downscaled first, and multi-sketch files open a selection dialog.

import { createAction } from "./actions.js";
import { getKnownCategory } from "./categories.js";
import { createChoice, openDialog, wrapWithClose } from "./dialog.js";
import { config, createButton, createElement, findElement } from "./dom.js";
import { callEndpoint, RequestError } from "./server.js";
import { store } from "./store.js";

const MAX_IMAGE_SIDE = 1600; // pixels; the server traces images at this size
const SUPPORTED_IMAGE_PATTERN = /\.(png|jpe?g|webp)$/i;
const ENCODINGS = [["png"], ["jpeg", 0.9], ["jpeg", 0.7], ["jpeg", 0.4]]; // [format, quality], best first

const dropZone = findElement("#canvas").parentElement;

async function readFile(signal, originalFile, start = 0) {
  const file = await downscaleImage(originalFile);
  if (file.size > config.limits.upload) {
    const megabytes = config.limits.upload / 2 ** 20;
    throw new RequestError(`That file is over ${megabytes} MB. Save just one drawing, or upload a screenshot of it.`);
  }
  const upload = { name: file.name.slice(-100), data: await readBase64(file) };
  const { sketches, more, document: suffix } = await callEndpoint("read", { ...upload, start }, signal);

  function openSketch(sketch, index) {
    store.openDrawing(sketch.strokes, getKnownCategory(sketch), suffix ? { ...upload, index, suffix } : null);
  }

  if (!start && sketches.length === 1) return openSketch(sketches[0], 0);
  const cards = sketches.map((sketch, offset) => {
    const index = start + offset;
    const caption = `${index + 1}. ${sketch.category ?? "sketch"}`;
    return createChoice({ strokes: sketch.strokes }, caption, () => openSketch(sketch, index));
  });
  const showMore = wrapWithClose(() => openFile(file, start + sketches.length));
  const grid = createElement("div", { className: "grid" }, ...cards);
  const toolbar = createElement("div", { className: "tools" });
  if (more) toolbar.append(createButton("Show more", showMore));
  openDialog("Which drawing?", grid, toolbar);
}

const openFile = createAction(dropZone, readFile, findElement("#open"));

function readBase64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",")[1] ?? "");
    reader.onerror = () => reject(new RequestError("That file could not be opened. Choose it again."));
    reader.readAsDataURL(file);
  });
}

// Return an image `file` upright, in a size and format that the server accepts. Return other files unchanged.
async function downscaleImage(file) {
  if (!file.type.startsWith("image/") || file.type === "image/svg+xml") return file;
  const bitmap = await createImageBitmap(file).catch(() => null);
  if (!bitmap && file.size <= config.limits.upload) return file; // the server reads HEIC, which most browsers cannot
  if (!bitmap) throw new RequestError("That picture cannot be opened. Save it as a JPEG or PNG, or take a screenshot.");
  const isSmall = file.size <= config.limits.upload && bitmap.width * bitmap.height <= config.limits.pixels;
  if (isSmall && SUPPORTED_IMAGE_PATTERN.test(file.name)) return file;

  const scale = Math.min(1, MAX_IMAGE_SIDE / Math.max(bitmap.width, bitmap.height));
  const canvas = new OffscreenCanvas(Math.ceil(bitmap.width * scale), Math.ceil(bitmap.height * scale));
  const context = canvas.getContext("2d");
  context.imageSmoothingQuality = "high";
  context.drawImage(bitmap, 0, 0, canvas.width, canvas.height);
  bitmap.close();

  for (const [format, quality] of ENCODINGS) {
    if (format === "jpeg") fillWhiteBackground(context);
    const blob = await canvas.convertToBlob({ type: `image/${format}`, quality });
    if (blob.size <= config.limits.upload) return new File([blob], `picture.${format}`);
  }
  return file;
}

// JPEG has no alpha channel, so transparent pixels would become black.
function fillWhiteBackground(context) {
  context.globalCompositeOperation = "destination-over";
  context.fillStyle = "white";
  context.fillRect(0, 0, context.canvas.width, context.canvas.height);
}

const input = findElement("#file");
findElement("#open").onclick = () => input.click();
input.onchange = () => {
  if (input.files.length) openFile(input.files[0]);
  input.value = ""; // so that the same file can be selected again
};
dropZone.ondragover = (event) => event.preventDefault();
dropZone.ondrop = (event) => {
  event.preventDefault();
  if (event.dataTransfer.files.length) openFile(event.dataTransfer.files[0]);
};
