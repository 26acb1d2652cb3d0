// Downloads. The server writes the files, with the library's own formats.

import { createAction } from "./actions.js";
import { createElement } from "./dom.js";
import { showNotice } from "./notices.js";
import { callEndpoint } from "./server.js";

const OBJECT_URL_TTL_MS = 60_000; // mobile browsers ask for confirmation before downloading

// Make `control` download a file on click, and return it. `buildRequest` returns [endpoint, parameters, note].
export function bindDownload(control, buildRequest) {
  const saveFile = createAction(control, async (signal) => {
    const [endpoint, parameters, requestNote] = buildRequest();
    const { name, data, note = requestNote } = await callEndpoint(endpoint, parameters, signal);
    downloadFile(name, data);
    if (note) showNotice(control, note, { role: "status" });
  });
  control.onclick = () => saveFile();
  return control;
}

function downloadFile(name, base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  const href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  createElement("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), OBJECT_URL_TTL_MS);
}
