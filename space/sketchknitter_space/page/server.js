// Call endpoints through Gradio's JavaScript client, whose header handshake identifies the user's ZeroGPU quota.

import { Client } from "./gradio-client.js";

const IDLE_TIMEOUT_SECONDS = 30; // between events; the server sends periodic status events for a queued request
const BUSY_MESSAGE = "The server is busy with other visitors.";
const STATUS_MESSAGES = { 429: BUSY_MESSAGE, 503: BUSY_MESSAGE };

// An invalid request, for which a retry would fail again.
export class RequestError extends Error {}

export const createSeed = () => Math.floor(Math.random() * 1_000_000);

// Records the HTTP status, which Gradio's events omit and which is the only information in a proxy's error page.
class StatusClient extends Client {
  async fetch(...request) {
    const response = await super.fetch(...request);
    this.status = response.status;
    return response;
  }
}

// Return the response of `endpoint` to the named `parameters`; omitted ones take their defaults. `signal` aborts.
export async function callEndpoint(endpoint, parameters, signal) {
  // A client never recovers from a broken connection, so each call has its own. Creating one sends no request.
  const client = await StatusClient.connect(window.gradio_config.root, { events: ["data", "status"] });
  signal?.throwIfAborted();
  const { promise: aborted, reject } = Promise.withResolvers();
  const handleAbort = () => abortRequest(signal.reason);
  let timer;

  function abortRequest(reason) {
    reject(reason);
    client.close(); // removes the request from the server's queue
  }

  function resetTimeout() {
    clearTimeout(timer);
    const timeoutError = new Error(`The server gave no answer in ${IDLE_TIMEOUT_SECONDS} seconds.`);
    timer = setTimeout(abortRequest, IDLE_TIMEOUT_SECONDS * 1000, timeoutError);
  }

  signal?.addEventListener("abort", handleAbort);
  resetTimeout();
  try {
    return await Promise.race([aborted, submitRequest(client, endpoint, parameters, resetTimeout)]);
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", handleAbort);
  }
}

async function submitRequest(client, endpoint, parameters, onProgress) {
  for await (const event of client.submit(`/${endpoint}`, parameters)) {
    if (event.type === "data") return event.data[0];
    if (event.stage === "error") throw createError(event, client.status);
    onProgress();
  }
  throw new Error("The server stopped before it had answered.");
}

function createError({ title, message, broken }, status) {
  if (title === "Refused") return new RequestError(message);
  if (status === 413) return new RequestError("That is too large to send. Use a simpler drawing.");
  if (status >= 400) return new Error(STATUS_MESSAGES[status] ?? `The server failed, with error ${status}.`);
  if (broken) return new Error("The server could not be reached. Check your connection.");
  if (title?.startsWith("ZeroGPU")) return new Error(message.replace(/<[^>]*>/g, "")); // its messages have links
  return new Error(title ? `The server failed: ${message}` : "The server's answer could not be read.");
}
