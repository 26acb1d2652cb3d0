// Fetch a gallery in batches, so that its first sketches appear before the last are drawn.

import { callWithPrompt } from "./categories.js";
import { config } from "./dom.js";
import { callEndpoint } from "./server.js";

const MIN_VARIATION_COUNT = 3;
const MIN_TIMED_COUNT = 8; // a smaller gallery's time is mostly overhead
const MAX_FAST_MS_PER_SKETCH = 45;

let isServerFast = false; // as measured on the last gallery

// Return the index after each batch. A small first batch delays the last sketch, so a fast server gets none.
function getBatchStops() {
  if (!config.streaming) return [config.limits.count];
  return [...(isServerFast ? [] : [4]), 16, config.limits.count];
}

// Yield the response for the prompt `words` after each batch, with all `sketches` so far.
export async function* fetchGallery(field, words, parameters, signal) {
  const [stops, startTime] = [getBatchStops(), performance.now()];
  const fetchBatch = (index) => {
    const range = { start: stops[index - 1] ?? 0, stop: stops[index] };
    if (!index) return callWithPrompt(field, "gallery", { ...parameters, ...range }, signal, { text: words });
    const request = callEndpoint("gallery", { ...parameters, ...range, ...(words && { category: words }) }, signal);
    request.catch(() => {}); // it is not awaited if an earlier batch fails
    return request;
  };
  const countBatches = (sketchCount) => stops.findIndex((stop) => stop >= sketchCount) + 1;
  // These queue at once. The first response gives the true count, which the prompt can set.
  const requests = Array.from({ length: countBatches(parameters.count) || 1 }, (_, index) => fetchBatch(index));
  let response = await requests[0];
  const batchCount = countBatches(response.count);
  while (requests.length < batchCount) requests.push(fetchBatch(requests.length));
  yield response;
  for (const request of requests.slice(1, batchCount)) {
    response = { ...response, sketches: [...response.sketches, ...(await request).sketches] };
    yield response;
  }
  const msPerSketch = (performance.now() - startTime) / response.count;
  if (response.count >= MIN_TIMED_COUNT) isServerFast = msPerSketch < MAX_FAST_MS_PER_SKETCH;
}

// Return `sketches[index]` followed by variations of it.
export async function fetchVariations(sketches, { index, seed }, signal) {
  const original = sketches[index] ?? sketches[0];
  const { strokes, category, color, from_template } = original;
  const count = Math.max(sketches.length - 1, MIN_VARIATION_COUNT);
  const response = await callEndpoint("vary", { strokes, category, color, count, seed }, signal);
  return [{ ...original }, ...response.sketches.map((sketch) => ({ ...sketch, from_template }))];
}
