// Load and run the graphs that `sketchknitter export` writes.
import { InferenceSession, Tensor } from "#runtime";

// The metadata's key, and the protobuf tag of its value. JSON escapes that byte, so the value cannot contain it.
const METADATA_MARKER = "sketchknitter\x12";

// An import of "node:fs" would make bundlers warn.
const fileSystem = globalThis.process?.getBuiltinModule?.("node:fs/promises");

let lastRun = Promise.resolve();

export const toFloatTensor = (values, shape = [values.length]) => new Tensor("float32", values, shape);
export const toIntegerTensor = (value) => new Tensor("int64", [value], [1]);

/** Return { metadata, session } for `source`: a URL, bytes, or in Node.js a path. */
export async function loadGraph(source) {
  const isBytes = source instanceof Uint8Array || source instanceof ArrayBuffer;
  const bytes = isBytes ? new Uint8Array(source) : await readBytes(source); // a copy, which a worker can take over
  const metadata = parseMetadata(bytes, isBytes ? `the buffer of ${bytes.length} bytes` : source);
  return { metadata, session: await InferenceSession.create(bytes) };
}

/** Return the outputs of `graph`. Runs are queued, because the runtime does not support overlapping ones. */
export function runGraph(graph, inputs) {
  const run = lastRun.then(() => graph.session.run(inputs));
  lastRun = run.catch(() => {}); // the caller receives the error
  return run;
}

async function readBytes(source) {
  if (typeof source !== "string" && !(source instanceof URL)) {
    throw new TypeError(`a graph must be a URL, a path, a Uint8Array or an ArrayBuffer, got ${source}`);
  }
  if (fileSystem && !/^(https?|blob|data):/i.test(source)) {
    return fileSystem.readFile(/^file:/i.test(source) ? new URL(source) : source);
  }
  const response = await fetch(source);
  if (!response.ok) throw new Error(`failed to fetch ${source}: HTTP ${response.status}`);
  return response.bytes();
}

/** Return the JSON that ends the file. onnxruntime-web does not expose a graph's metadata. */
function parseMetadata(bytes, name) {
  const markerIndex = new TextDecoder("latin1").decode(bytes).lastIndexOf(METADATA_MARKER);
  try {
    if (markerIndex < 0) throw new SyntaxError("the metadata is missing");
    const field = bytes.subarray(markerIndex + METADATA_MARKER.length);
    const lengthSize = field.findIndex((byte) => byte < 0x80) + 1; // of the varint that precedes the value
    return JSON.parse(new TextDecoder().decode(field.subarray(lengthSize)));
  } catch (cause) {
    throw new Error(`${name} is not a complete file from \`sketchknitter export\`: ${cause.message}`, { cause });
  }
}
