// Forms are sent without leaving the page, so that a refusal loses nothing that was typed.

import { UNREACHABLE, home, parse, read, signedOut } from "./server.js";
import { forget, forgetAll, restore } from "./typed.js";

let unsaved = restore(document).some((field) => field.closest("[data-unsaved]"));
let checked;

async function refusal(response) {
  if (response.status === 401) return signedOut();
  if (response.headers.get("content-type")?.includes("json")) return [(await response.json()).error.message];
  const problem = (await parse(response)).querySelector(".problem:not(:empty)");
  if (problem) return [...problem.childNodes];
  return [response.status > 501 ? `${UNREACHABLE} Try again.` : `The server answered ${response.status}. Try again.`];
}

// Signing in again in another tab outdates this page's CSRF token. The new one is taken only for the same user.
async function renew() {
  const { page, trouble } = await read(home);
  const proof = page?.querySelector("[name=csrf]").value;
  if (page) for (const field of document.querySelectorAll("[name=csrf]")) field.value = proof;
  return { proof, trouble };
}

async function send(form, button) {
  const body = new URLSearchParams(new FormData(form, button));
  const post = () => fetch(button?.getAttribute("formaction") ?? form.action, { method: "POST", body });
  let response = await post();
  if (response.status === 403) {
    const { proof, trouble } = await renew();
    if (trouble) return trouble;
    if (proof !== body.get("csrf")) {
      body.set("csrf", proof);
      response = await post();
    }
  }
  if (!response.ok) return refusal(response);
  unsaved = false;
  forget(form, body);
  if (form.dataset.fetch === "stay") {
    document.dispatchEvent(new CustomEvent("sent", { detail: { form, sent: body } }));
  } else {
    location.assign(response.url);
  }
  return [];
}

// A form whose answer is a page is left to the browser, once it is clear that the server will take it.
async function submitIfReachable(form, button) {
  const { trouble } = await renew();
  if (trouble) return trouble;
  checked = form;
  form.requestSubmit(button);
  checked = null;
  return [];
}

function show(words, form) {
  // A live page may have drawn the form again meanwhile.
  const shown = form.isConnected ? form : [...document.forms].find(({ action }) => action === form.action);
  const problem = shown?.querySelector(".problem");
  problem?.replaceChildren(...words);
  problem?.scrollIntoView({ block: "nearest" });
  if (unsaved) for (const link of problem.querySelectorAll("a:not([data-returns])")) link.target = "_blank";
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.matches(".account")) return forgetAll();
  if (event.defaultPrevented || form === checked || form.method !== "post" || !form.querySelector(".problem")) return;
  event.preventDefault();
  if (form.ariaBusy === "true") return;
  form.ariaBusy = "true";
  const sending = ("fetch" in form.dataset ? send : submitIfReachable)(form, event.submitter);
  show(await sending.catch(() => [`${UNREACHABLE} Try again.`]), form);
  form.ariaBusy = null;
});

document.addEventListener("input", ({ target }) => {
  if (target.closest("[data-unsaved]")) unsaved = true;
});

document.addEventListener("click", ({ target }) => {
  if (target.closest("[data-discards]")) forget(target.closest("form"));
  if (target.closest("[data-discards], [data-returns]")) unsaved = false;
});

window.addEventListener("beforeunload", (event) => {
  if (unsaved) event.preventDefault();
});
