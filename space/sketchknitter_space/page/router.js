// Stores the active tab and its settings in the URL hash, so that links, Back and reload restore them.

import { findElement, findElements } from "./dom.js";

const tabs = findElements("[role=tab]");
const tabNames = tabs.map((tab) => tab.getAttribute("aria-controls"));
const dialog = findElement("#dialog");
const tabStates = loadTabStates(); // tab name -> { hash, extra }, where `extra` is data too large for the URL
const renderedTabs = new Set(); // the tabs that show their state
let restoreHandlers = null;
let activeTab = null;
// An open dialog has a history entry, so that Back closes it. Writes are deferred until that entry is popped.
let dialogEntry = null; // { hash, needsPush, isClosing }

// `handlersByTab` maps each tab name to a function (settings, extra) that renders it and resolves to false on failure.
export function initTabs(handlersByTab) {
  restoreHandlers = handlersByTab;
  addEventListener("popstate", handlePopState);
  dialog.addEventListener("close", popDialogEntry);
  tabs.forEach((tab, index) => {
    tab.onclick = () => openTab(tabNames[index]);
    tab.onkeydown = (event) => handleTabKey(event, index);
  });
  syncWithUrl();
}

// Show the tab `name` with its last state, or with `settings` if given.
export function openTab(name, settings = null) {
  const isNew = name !== activeTab;
  if (settings || !tabStates.has(name)) setTabState(name, { hash: buildHash(name, settings) });
  if (settings) renderedTabs.delete(name);
  showTab(name, isNew);
  findElement("nav").scrollIntoView({ block: "nearest" });
}

// Record the `settings` of a tab's result. `isNew` pushes a history entry instead of replacing the current one.
export function saveTabState(name, settings, { isNew = false, extra = null } = {}) {
  const hash = buildHash(name, settings);
  setTabState(name, { hash, extra });
  renderedTabs.add(name);
  if (name === activeTab) writeHistory(isNew && hash !== location.hash);
}

export function pushDialogEntry() {
  if (dialogEntry) return;
  history.pushState(history.state, "");
  dialogEntry = { hash: location.hash, needsPush: false, isClosing: false };
}

function popDialogEntry() {
  if (!dialogEntry || dialogEntry.isClosing || dialog.open) return;
  dialogEntry.isClosing = true;
  history.back();
}

function handlePopState() {
  const entry = dialogEntry;
  dialogEntry = null;
  if (!entry?.isClosing) dialog.close();
  if (entry?.hash !== location.hash) return syncWithUrl();
  writeHistory(entry.needsPush);
  if (dialog.open) pushDialogEntry(); // it was reopened while its entry was being popped
}

// The URL holds only the active tab's state. sessionStorage keeps the others' across a reload, unless it is blocked.
function loadTabStates() {
  try {
    return new Map(JSON.parse(sessionStorage.tabStates));
  } catch {
    return new Map();
  }
}

function setTabState(name, state) {
  tabStates.set(name, state);
  try {
    sessionStorage.tabStates = JSON.stringify([...tabStates]);
  } catch {
    // The state then lasts until the next reload.
  }
}

function buildHash(tab, settings) {
  const entries = Object.entries({ tab, ...settings }).filter(([, value]) => (value ?? "") !== "");
  return `#${new URLSearchParams(entries)}`;
}

const parseHash = (hash) => Object.fromEntries(new URLSearchParams(hash.slice(1)));

function writeHistory(isNew) {
  if (dialogEntry) {
    dialogEntry.needsPush ||= isNew;
    return;
  }
  const { hash, extra = null } = tabStates.get(activeTab);
  history[isNew ? "pushState" : "replaceState"](extra, "", new URL(hash, location.href));
  // A Space runs in an iframe, and the Hub copies this hash to the top-level URL.
  if (location.hostname.endsWith(".hf.space")) parent.postMessage({ hash }, "https://huggingface.co");
}

function syncWithUrl() {
  const { tab, ...settings } = parseHash(location.hash);
  const name = tabNames.includes(tab) ? tab : tabNames[0];
  const hash = buildHash(name, settings);
  const isCurrent = renderedTabs.has(name) && (!Object.keys(settings).length || tabStates.get(name).hash === hash);
  if (!isCurrent) {
    setTabState(name, { hash, extra: history.state });
    renderedTabs.delete(name);
  }
  showTab(name, false);
}

async function showTab(name, isNew) {
  activeTab = name;
  writeHistory(isNew);
  tabs.forEach((tab, index) => {
    const isOpen = tabNames[index] === name;
    tab.ariaSelected = String(isOpen);
    tab.tabIndex = isOpen ? 0 : -1;
    findElement(`#${tabNames[index]}`).hidden = !isOpen;
  });
  findElement(`#${name}`).dispatchEvent(new Event("reveal"));
  if (renderedTabs.has(name)) return;

  renderedTabs.add(name);
  const { hash, extra } = tabStates.get(name);
  const { tab, ...settings } = parseHash(hash);
  if (!(await restoreHandlers[name](settings, extra))) renderedTabs.delete(name); // so that reopening the tab retries
}

function handleTabKey(event, index) {
  const target = { ArrowLeft: index - 1, ArrowRight: (index + 1) % tabs.length, Home: 0, End: -1 }[event.key];
  if (target === undefined || event.altKey || event.metaKey) return; // Alt or Meta with an arrow navigates history
  event.preventDefault();
  tabs.at(target).focus();
  openTab(tabNames.at(target));
}
