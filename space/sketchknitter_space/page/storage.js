// Persists the drawing and its undo history in IndexedDB. If storage is blocked, the page works without it.
// Each browser tab writes only to a record of its own. A new tab starts from a copy of the latest, and a duplicated
// tab from a copy of its original's.
//
// A record has an `id`, the `value`, the `time` of its last change, and when a tab last had it open, as `seen`.

const STORE_NAME = "sketchbooks";
const MIN_RECORD_COUNT = 5; // the latest records, which never expire
const RECORD_TTL_MS = 30 * 24 * 60 * 60 * 1000; // of the others, from when they were last seen

let database = null;
let record = null;

function awaitRequest(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

const openStore = () => database.transaction(STORE_NAME, "readwrite").objectStore(STORE_NAME);

// Return the last saved state, or null. Also delete expired records.
export async function loadState() {
  try {
    const openRequest = indexedDB.open("sketchknitter", 1);
    openRequest.onupgradeneeded = () => openRequest.result.createObjectStore(STORE_NAME, { keyPath: "id" });
    database = await awaitRequest(openRequest);

    const records = await awaitRequest(openStore().getAll());
    records.sort((first, second) => second.time - first.time);
    const ownRecord = records.find(({ id }) => id === sessionStorage.sketchbook);
    // A duplicated tab inherits sessionStorage, with the flag of a page that is still open.
    const needsNewId = !ownRecord || sessionStorage.sketchbookIsOpen;
    record = { time: 0, value: null, ...(ownRecord ?? records[0]) };
    claimRecord(needsNewId ? String(Math.random()) : ownRecord.id);

    const keptTimes = [...new Set(records.map(({ time }) => time))].slice(0, MIN_RECORD_COUNT);
    const kept = keptTimes.map((time) => records.find((other) => other.time === time)); // copies share a time
    for (const candidate of records) {
      const isExpired = Date.now() - (candidate.seen ?? candidate.time) > RECORD_TTL_MS;
      if (isExpired && candidate !== ownRecord && !kept.includes(candidate)) openStore().delete(candidate.id);
    }
    return record.value;
  } catch {
    return null;
  }
}

export function saveState(value) {
  writeRecord({ time: Date.now(), value });
}

function claimRecord(id) {
  Object.assign(sessionStorage, { sketchbook: id, sketchbookIsOpen: "true" });
  writeRecord({ id });
}

function writeRecord(changes) {
  try {
    const records = openStore();
    record = { ...record, ...changes, seen: Date.now() };
    records.put(record);
    records.transaction.commit(); // now, in case the page is about to close
  } catch {
    database = null;
  }
}

addEventListener("pagehide", () => {
  if (!record) return;
  writeRecord({}); // in case it expired while this tab was open
  delete sessionStorage.sketchbookIsOpen;
});
// The tab may have been duplicated while this page was in the back-forward cache.
addEventListener("pageshow", ({ persisted }) => persisted && record && claimRecord(String(Math.random())));
