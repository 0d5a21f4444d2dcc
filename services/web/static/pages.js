// Every page works without scripts. This one adds single keys and "Tick all", and covers broken pictures.
"use strict";

const REPEAT_MS = 350; // a key pressed again so soon would answer a question that nobody has seen
const byId = (id) => document.getElementById(id);
const keysAreOn = () => localStorage.getItem("keys") !== "off";
let lastPress = { key: "", at: 0 };

function prepare() {
  if (byId("keys")) byId("keys").checked = keysAreOn();
  for (const button of document.querySelectorAll(".tick-all")) button.hidden = false;
}

// On a layout without Latin letters, a key counts by its place on the keyboard.
function nameOf(event) {
  return /^[a-z0-9]$/i.test(event.key) ? event.key.toUpperCase() : event.code.replace(/^(Key|Digit)/, "");
}

document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("input:not([type=checkbox]), select, textarea, dialog *");
  if (typing || event.repeat || event.ctrlKey || event.metaKey || event.altKey || !keysAreOn()) return;
  const key = nameOf(event);
  if ("SDK".includes(key) && key === lastPress.key && event.timeStamp - lastPress.at < REPEAT_MS) return;
  lastPress = { key, at: event.timeStamp };
  for (const control of document.querySelectorAll("[aria-keyshortcuts]")) {
    if (control.getAttribute("aria-keyshortcuts") === key) control.click();
  }
});

document.addEventListener("click", (event) => {
  // The second click of a double click may land on what the first has brought.
  if (event.detail > 1 && event.target.closest("button, a")) return event.preventDefault();
  if (!event.target.matches(".tick-all")) return;
  const boxes = Array.from(event.target.form.elements).filter((each) => each.matches("[type=checkbox]:not(.pinned *)"));
  const all = boxes.every((each) => each.checked);
  for (const box of boxes) box.checked = !all;
});

document.addEventListener("change", (event) => {
  if (event.target.id === "keys") localStorage.setItem("keys", event.target.checked ? "on" : "off");
});

function coverIfBroken(picture) {
  const blank = "/static/no-picture.svg";
  if (picture.matches?.("img.picture") && picture.complete && !picture.naturalWidth && !picture.src.endsWith(blank)) {
    Object.assign(picture, { src: blank, alt: "" });
  }
}

document.addEventListener("error", (event) => coverIfBroken(event.target), true);
document.querySelectorAll("img.picture").forEach(coverIfBroken);
prepare();
