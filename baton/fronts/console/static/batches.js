// A batch's page draws itself again until the batch has ended.

import { reload } from "./server.js";

const PAUSE_MS = 1000;

function merge(page) {
  for (const fresh of page.querySelectorAll("[data-polled], #sections")) {
    const old = document.getElementById(fresh.id);
    // A form that is being sent stays, or it would look idle and could be sent again.
    if (old.isEqualNode(fresh) || old.matches("[aria-busy], :has([aria-busy])")) continue;
    const focused = old.contains(document.activeElement) && document.activeElement.getAttribute("href");
    old.replaceWith(fresh);
    if (focused) fresh.querySelector(`[href="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
  }
}

async function poll() {
  const address = document.querySelector("[data-next]")?.dataset.next;
  if (!address) return;
  const started = performance.now();
  try {
    const page = !document.hidden && await reload(address);
    if (page) merge(page);
  } finally {
    // A long list takes longer to count, so it is asked for less often.
    setTimeout(poll, Math.max(PAUSE_MS, 5 * (performance.now() - started)));
  }
}

document.querySelector("[data-max-bytes]")?.addEventListener("change", ({ target }) => {
  const tooLarge = target.files[0]?.size > target.dataset.maxBytes;
  target.setCustomValidity(tooLarge ? "This file is too large. Split it into smaller ones." : "");
});

// The server also refuses to start from a form that is not the one it previewed.
document.querySelector("[data-preview]:has([name=previewed])")?.addEventListener("input", ({ currentTarget: form }) => {
  for (const button of form.querySelectorAll("button[name=step]")) {
    button.disabled = button.value !== "preview";
    button.classList.toggle("primary", !button.disabled);
  }
  form.querySelector("[data-outdated]").hidden = false;
});

setTimeout(poll, PAUSE_MS);
