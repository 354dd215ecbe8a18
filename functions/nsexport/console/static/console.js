"use strict";

const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
const localTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const trouble = document.getElementById("trouble");

document.addEventListener("htmx:load", ({ target }) => {
  for (const time of target.querySelectorAll("time")) {
    time["local" in time.dataset ? "textContent" : "title"] = localTime.format(new Date(time.dateTime));
  }
  for (const name of target.querySelectorAll("[data-zone]")) name.textContent = zone;
  for (const field of target.querySelectorAll("input[name=zone]")) field.value = zone;
  target.querySelector("form[data-goes-on]")?.requestSubmit();
});

document.addEventListener("htmx:beforeRequest", (event) => {
  if ("live" in event.target.dataset && document.hidden) event.preventDefault();
});

// A refresh replaces the element that has the focus, so the focus goes to its successor.
const controlsOf = (region) => [...region.querySelectorAll("a, button")];
const nameOf = (control) => control.getAttribute("href") ?? control.textContent;
let focused = null;

document.addEventListener("htmx:beforeSwap", ({ target }) => {
  focused = "live" in target.dataset && target.contains(document.activeElement) ? nameOf(document.activeElement) : null;
});

document.addEventListener("htmx:afterSwap", ({ target }) => {
  controlsOf(target).find((control) => nameOf(control) === focused)?.focus({ preventScroll: true });
});

// A page that could not be refreshed must not pass for a current one.
document.addEventListener("htmx:afterRequest", ({ detail: { successful, xhr, requestConfig } }) => {
  const isRefresh = requestConfig.verb === "get";
  const told = new DOMParser().parseFromString(xhr.responseText, "text/html").getElementById("cause");
  const cause = told?.textContent ?? "The console did not answer.";
  if (isRefresh) {
    trouble.hidden = Boolean(successful);
    trouble.textContent = successful ? "" : `This page is out of date. ${cause}`;
  } else if (!successful) {
    const note = Object.assign(document.createElement("p"), { className: "note bad cause", textContent: cause });
    requestConfig.target.replaceChildren(note);
  }
});

// A second click would send the same events twice.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post" || form.hasAttribute("hx-post")) return;
  if (form.ariaBusy) event.preventDefault();
  form.ariaBusy = "true";
});

window.addEventListener("pageshow", () => {
  for (const form of document.forms) form.ariaBusy = null;
});
