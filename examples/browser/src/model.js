// Draw, complete and recognize sketches. sketchknitter.d.ts documents the public methods.
import { createCategoryLookup } from "./categories.js";
import { alignCompletion, encodePrefix } from "./completion.js";
import { loadGraph, runGraph, toFloatTensor, toIntegerTensor } from "./graph.js";
import { RandomStream } from "./random.js";
import { parseSketch, toRows, toStrokes } from "./strokes.js";

const PREFIX_POINT_WEIGHT = 0.7; // a prefix has more points than the same strokes in a complete sketch
const ALIGNMENT_PENALTY = 60; // score penalty for a mean prefix error of one side length
const MAX_TRIES = 100;

export class SketchKnitter {
  #sampler;
  #classifier;
  #lookUpCategory;

  static async load(sampler = "model.onnx", classifier = null) {
    return new SketchKnitter(...(await Promise.all([loadGraph(sampler), classifier && loadGraph(classifier)])));
  }

  constructor(sampler, classifier) {
    if (!sampler.metadata.settings) throw new TypeError("sampler must be a sampler's graph, got a classifier's");
    if (classifier?.metadata.settings) throw new TypeError("classifier must be a classifier's graph, got a sampler's");
    this.#sampler = sampler;
    this.#classifier = classifier;
    this.about = sampler.metadata;
    this.#lookUpCategory = createCategoryLookup(sampler.metadata);
    this.categories = Object.freeze(sampler.metadata.categories);
  }

  findCategory(name) {
    return this.#lookUpCategory(name) ?? null;
  }

  async draw(category = null, { seed, settings = "draw", whole = false } = {}) {
    const [random, metadata] = [new RandomStream(seed), this.about];
    const wholeLabels = new Map(Object.entries(metadata.whole_labels ?? {}));
    if (whole && !wholeLabels.size) throw new Error("whole is true, but the model has no whole-body labels");
    const isNeat = this.#getSettings(settings).neatness[0] > 0;
    const isWhole = whole || (isNeat && random.sampleUniform() < metadata.whole_fraction);
    const categoryLabel = this.#getLabel(category);
    const label = (isWhole ? wholeLabels.get(this.categories[categoryLabel]) : null) ?? categoryLabel;
    const { rows } = await this.#runSampler(settings, label, [], random);
    return toStrokes(rows);
  }

  async complete(prefix, category = null, { seed, tries = 3 } = {}) {
    const [random, { settings, side, codec }] = [new RandomStream(seed), this.about];
    if (!settings.complete) throw new Error("complete requires a model that was trained to edit");
    if (!Number.isInteger(tries) || tries < 1 || tries > MAX_TRIES) {
      throw new RangeError(`tries must be an integer from 1 to ${MAX_TRIES}, got ${tries}`);
    }
    const { simplified, guide } = encodePrefix(parseNonEmptySketch(prefix, "prefix"), side, codec.max_length);
    const label = category ? this.#getLabel(category) : await this.#inferLabel(guide, random);

    const candidates = [];
    for (let attempt = 0; attempt < tries; attempt++) {
      const { rows } = await this.#runSampler("complete", label, guide, random);
      const { strokes, alignmentError } = alignCompletion(rows, toRows(simplified), side);
      const guesses = this.#classifier ? await this.recognize([...simplified, ...strokes]) : [];
      const probability = guesses.find(([name]) => name === this.categories[label])?.[1] ?? 1;
      candidates.push({ strokes, score: Math.log(probability) - ALIGNMENT_PENALTY * alignmentError });
    }
    const [best] = candidates.toSorted((a, b) => b.score - a.score);
    return { strokes: best.strokes, category: this.categories[label] ?? null };
  }

  async recognize(sketch) {
    if (!this.#classifier) throw new Error("recognize requires the classifier argument of SketchKnitter.load");
    const rows = toRows(parseNonEmptySketch(sketch, "sketch"));
    const { probabilities } = await runGraph(this.#classifier, { points: toFloatTensor(rows.flat(), [rows.length, 3]) });
    const guesses = this.#classifier.metadata.categories.map((name, index) => [name, probabilities.data[index]]);
    return guesses.toSorted((a, b) => b[1] - a[1]);
  }

  #getLabel(category) {
    if (category === null || category === "") return this.categories.length;
    const label = this.categories.indexOf(this.findCategory(category));
    if (label < 0) throw new RangeError(`unknown category ${JSON.stringify(category)}: model.categories lists the names`);
    return label;
  }

  #getSettings(name) {
    const { settings } = this.about;
    if (Object.hasOwn(settings, name)) return settings[name];
    throw new RangeError(`settings must be one of ${Object.keys(settings).join(", ")}, got ${name}`);
  }

  async #inferLabel(guide, random) {
    const nullLabel = this.categories.length;
    if (!this.about.settings.guess) return nullLabel;
    const { probabilities } = await this.#runSampler("guess", nullLabel, guide, random);
    return probabilities.indexOf(Math.max(...probabilities));
  }

  /** Return the point count of a sketch that starts with `prefixLength` given points. */
  #sampleLength(label, prefixLength, random) {
    const step = this.about.codec.length_step;
    const remaining = Math.max(step, random.sampleElement(this.about.lengths[label]) - PREFIX_POINT_WEIGHT * prefixLength);
    return Math.ceil((prefixLength + remaining) / step) * step;
  }

  async #runSampler(settingsName, label, prefixRows, random) {
    const settings = this.#getSettings(settingsName);
    const length = this.#sampleLength(label, prefixRows.length, random);
    const shape = [settings.timesteps.length, 1, length, this.about.channels];
    const paddingRow = [...(prefixRows.at(-1) ?? [0, 0]).slice(0, 2), 0, 0];
    const inputs = {
      category: toIntegerTensor(label),
      lengths: toIntegerTensor(length),
      noise: toFloatTensor(Array.from({ length: shape.reduce((a, b) => a * b) }, () => random.sampleNormal()), shape),
      guide: toFloatTensor(Array.from({ length }, (_, index) => prefixRows[index] ?? paddingRow).flat(), [1, length, 4]),
    };
    for (const [name, values] of Object.entries(settings)) inputs[name] = toFloatTensor(values);
    const { points, probabilities } = await runGraph(this.#sampler, inputs);
    const rows = Array.from({ length }, (_, index) => [...points.data.subarray(3 * index, 3 * index + 3)]);
    return { rows, probabilities: probabilities?.data };
  }
}

function parseNonEmptySketch(sketch, name) {
  const strokes = parseSketch(sketch, name);
  if (!strokes.length) throw new RangeError(`${name} must have at least one point, got none`);
  return strokes;
}
