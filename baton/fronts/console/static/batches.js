// A batch's page draws itself again until the batch has ended.

import { reload } from "./server.js";

const PAUSE_MS = 1000;

function merge(page) {
  for (const fresh of page.querySelectorAll("[data-polled], #sections")) {
    const old = document.getElementById(fresh.id);
    if (old.isEqualNode(fresh)) continue;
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
  target.setCustomValidity(tooLarge ? "This file is too large. Split it." : "");
});

setTimeout(poll, PAUSE_MS);
