/** x is to the right, and y is down. */
export type Point = [x: number, y: number];
export type Stroke = Point[];
export type Sketch = Stroke[];
/** A sketch as an argument. Each point is [x, y]. */
export type SketchInput = readonly (readonly (readonly number[])[])[];
/** A file from `sketchknitter export`: its URL, its bytes, or in Node.js its path. */
export type GraphSource = string | URL | Uint8Array | ArrayBuffer;

export interface DrawOptions {
  /** An integer of at least 0, which repeats the result. The default is random. */
  seed?: number;
  /** "draw_plainly" is quicker, and scribbly. "draw_quickly" needs a model with leaps. The default is "draw". */
  settings?: "draw" | "draw_plainly" | "draw_quickly";
  /** Whether an animal always has its body. */
  whole?: boolean;
}

export interface CompleteOptions {
  /** An integer of at least 0, which repeats the result. The default is random. */
  seed?: number;
  /** The number of candidates, from 1 to 100. The default is 3. */
  tries?: number;
}

export interface PathOptions {
  /** Whether to draw curves through the points, keeping corners. The default is true. */
  smooth?: boolean;
  /** The longest side of the whole drawing, if the sketch is only a part of one. */
  side?: number;
}

export interface SvgOptions extends Pick<PathOptions, "smooth"> {
  /** The width and height, in pixels. The default is 256. */
  size?: number;
  /** In pixels. The default is `size / 80`. */
  strokeWidth?: number;
  /** A CSS colour, such as "currentColor". The default is "black". */
  color?: string;
  /** The image's accessible name. */
  title?: string;
}

export class SketchKnitter {
  private constructor();
  /** Load the sampler, by default "model.onnx". The optional `classifier` enables `recognize` and ranks completions. */
  static load(sampler?: GraphSource, classifier?: GraphSource | null): Promise<SketchKnitter>;
  readonly categories: readonly string[];
  /** The sampler's metadata. */
  readonly about: Record<string, unknown>;
  /** Return the category that a name, synonym or plural means, in any case, or null if there is none. */
  findCategory(name: string): string | null;
  /** Return a sketch with coordinates from about -2 to 2. Without a `category`, it can show anything. */
  draw(category?: string | null, options?: DrawOptions): Promise<Sketch>;
  /** Return the new strokes that complete `prefix`, in its coordinates. Without a `category`, one is inferred. */
  complete(
    prefix: SketchInput,
    category?: string | null,
    options?: CompleteOptions,
  ): Promise<{ strokes: Sketch; category: string | null }>;
  /** Return every category with its probability, most probable first. */
  recognize(sketch: SketchInput): Promise<[category: string, probability: number][]>;
}

/** Return an SVG document of `sketch`, centred in a square, with one path for each stroke. */
export function toSvg(sketch: SketchInput, options?: SvgOptions): string;
/** Return path data in the coordinates of `sketch`, for a `d` attribute or a `Path2D`. */
export function toPathData(sketch: SketchInput, options?: PathOptions): string;
