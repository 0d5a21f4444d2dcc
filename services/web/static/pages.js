// Every page works without this. It adds single keys, and answers that do not load the page again.
"use strict";

const byId = (id) => document.getElementById(id);
const keysAreOn = () => localStorage.getItem("keys") !== "off";
let answering = false;

function showKeySwitch() {
  if (byId("keys")) byId("keys").checked = keysAreOn();
}

function warn(text) {
  byId("unsent")?.remove();
  const notice = Object.assign(document.createElement("p"), { id: "unsent", className: "notice bad", textContent: text });
  byId("answers").before(notice);
  byId("spoken").textContent = text;
}

async function answer(form, button) {
  const body = new URLSearchParams(new FormData(form, button));
  const response = await fetch(form.getAttribute("action"), { method: "POST", body, headers: { "X-In-Place": "1" } });
  if (new URL(response.url).pathname === "/sign-in") return location.assign(response.url);
  const next = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!next.getElementById("answers")) return warn(next.getElementById("said")?.textContent ?? "The server failed.");
  const hadFocus = document.activeElement === button;
  byId("main").replaceChildren(...next.getElementById("main").childNodes);
  if (hadFocus) byId("answers").querySelector(`[value="${button.value}"]`).focus({ preventScroll: true });
  const shown = document.querySelectorAll("#said, h1, .offer h2");
  byId("spoken").textContent = Array.from(shown, (each) => each.textContent).join(" ");
  showKeySwitch();
}

document.addEventListener("submit", (event) => {
  if (event.target.id !== "answers") return;
  event.preventDefault();
  if (answering) return; // a second press would answer a question that nobody has seen
  answering = true;
  answer(event.target, event.submitter)
    .catch(() => warn("The server did not answer. Try again."))
    .finally(() => (answering = false));
});

document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("input:not([type=checkbox]), select, textarea");
  if (typing || event.repeat || event.ctrlKey || event.metaKey || event.altKey || !keysAreOn()) return;
  for (const button of document.querySelectorAll("[aria-keyshortcuts]")) {
    if (button.getAttribute("aria-keyshortcuts") === event.key.toUpperCase()) button.click();
  }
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
showKeySwitch();
