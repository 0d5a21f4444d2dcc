// Sends the forms that write, without leaving the page: ticks survive a refusal, and a failure is never silent.
"use strict";

const SLOW_MS = 600, STALLED_MS = 8_000, LOST_MS = 60_000;
const UNSURE = "Your step may not be saved. Try again: it will not be done twice.";
let sending = false, shownAddress = location.pathname + location.search;

function say(text, bad = false) {
  const status = Object.assign(byId("status"), { textContent: text, hidden: !text });
  status.classList.toggle("bad", bad);
}

function ask(form) {
  const dialog = document.body.appendChild(document.createElement("dialog"));
  dialog.setAttribute("aria-labelledby", "confirm-heading");
  dialog.append(form);
  dialog.addEventListener("close", () => dialog.remove());
  form.querySelector(".cancel").addEventListener("click", (event) => (event.preventDefault(), dialog.close()));
  dialog.showModal();
}

function show(next, response, button) {
  const hadFocus = document.activeElement === button && button.closest(".answers");
  byId("main").replaceChildren(...next.getElementById("main").childNodes);
  document.title = next.title;
  if (response.redirected) {
    document.querySelector(".top nav")?.replaceWith(next.querySelector(".top nav"));
    history.pushState(null, "", response.url);
  } else {
    history.replaceState(null, "", byId("answers").getAttribute("action")); // a reload must not bring an old notice
  }
  shownAddress = location.pathname + location.search;
  scrollTo(0, 0);
  (hadFocus ? byId("answers").querySelector(`[value="${button.value}"]`) : byId("main")).focus({ preventScroll: true });
  byId("spoken").textContent = Array.from(document.querySelectorAll("#said, h1, .offer h2"), (each) => each.textContent).join(" ");
  prepare();
}

async function send(form, button) {
  const address = button?.getAttribute("formaction") ?? form.getAttribute("action");
  const body = new URLSearchParams(new FormData(form, button));
  const response = await fetch(address, { method: "POST", body, headers: { "X-In-Place": "1" }, signal: AbortSignal.timeout(LOST_MS) });
  if (new URL(response.url).pathname === "/sign-in") return location.assign(response.url);
  const next = new DOMParser().parseFromString(await response.text(), "text/html");
  const cause = next.querySelector("#problem #said")?.textContent;
  if (response.status >= 500 || !next.getElementById("main")) return say(`${cause ?? "The server failed."} ${UNSURE}`, true);
  say(cause ?? "", true);
  if (next.getElementById("confirm")) ask(next.getElementById("confirm"));
  else if (!cause) show(next, response, button);
}

document.addEventListener("submit", (event) => {
  const form = event.target, button = event.submitter;
  const needed = button?.dataset.needs;
  if (needed && !new FormData(form).has(needed)) return event.preventDefault(), say("Tick some offers first.", true);
  const method = button?.getAttribute("formmethod") ?? form.getAttribute("method");
  if (method !== "post" || form.getAttribute("action").startsWith("/sign-")) return;
  event.preventDefault();
  if (sending) return;
  sending = true;
  say("");
  const signs = [setTimeout(say, SLOW_MS, "Saving…"), setTimeout(say, STALLED_MS, "The server is slow to answer. Still waiting…")];
  const sent = send(form, button);
  form.closest("dialog")?.close();
  sent
    .catch(() => say(`The server did not answer. ${UNSURE}`, true))
    .finally(() => (signs.forEach(clearTimeout), (sending = false)));
});

// Back and Forward must load what `show` has replaced.
addEventListener("popstate", () => location.pathname + location.search === shownAddress || location.reload());
