// A live chat. An event only says that something changed: the server draws it, as it drew the page.

const SETTLE_MILLISECONDS = 800;
const RETRY_MILLISECONDS = 5000;
const address = document.querySelector("[data-events]")?.dataset.events;
const thread = document.getElementById("thread");
const written = new Map();
let stream;
let refreshing = false;
let outdated = false;

function followingTheEnd(change) {
  const atEnd = innerHeight + scrollY >= thread.offsetTop + thread.offsetHeight - 40;
  change();
  if (atEnd) showEnd();
}

function showEnd() {
  scrollBy(0, thread.parentElement.getBoundingClientRect().bottom - innerHeight);
}

function showWriting() {
  for (const [turn, text] of written) {
    document.getElementById(`writing-${turn}`)?.replaceChildren(text.replace(/ ?\[[\d, ]{0,20}(\]|$)/g, ""));
  }
}

// What has not changed is left alone, and with it the focus and any note being typed.
function merge(page) {
  for (const fresh of page.querySelectorAll("[data-live]")) {
    const old = document.getElementById(fresh.id);
    if (old?.dataset.live === fresh.dataset.live) continue;
    if (old) replace(old, fresh);
    else thread.append(fresh);
    const news = fresh.querySelector(".doing, .standing, .reply, .subject");
    if (news) document.getElementById("announcement").textContent = news.textContent;
  }
  showWriting();
}

function replace(old, fresh) {
  const focused = old.contains(document.activeElement) && document.activeElement;
  const filled = [...old.querySelectorAll("textarea, select")];
  old.replaceWith(fresh);
  for (const field of fresh.querySelectorAll("textarea, select")) {
    field.value = filled.find(({ form, name }) => form.action === field.form.action && name === field.name)?.value ?? "";
  }
  for (const note of filled.filter(({ name, value, form }) => name === "note" && value.trim() && !form.ariaBusy)) {
    if (![...fresh.querySelectorAll("form")].some(({ action }) => action === note.form.action)) keep(note, fresh);
  }
  // The cards below have moved, so one of their buttons may be where the last tap was.
  for (const button of thread.querySelectorAll(".decision .button")) {
    button.animate({ pointerEvents: ["none", "none"] }, SETTLE_MILLISECONDS);
  }
  if (focused) ((focused.closest(".working") && fresh.querySelector(".working button")) || fresh).focus();
}

// Beside the exchange and not in it, so that it outlasts the next change.
function keep(note, exchange) {
  const textContent = `The draft was closed meanwhile, so your note was not recorded: ${note.value}`;
  exchange.after(Object.assign(document.createElement("p"), { className: "notice", role: "status", textContent }));
}

async function refresh() {
  outdated = true;
  if (refreshing) return;
  refreshing = true;
  try {
    while (outdated) {
      outdated = false;
      const html = await fetch(location.href).then((response) => response.text()).catch(() => null);
      if (html === null) return setTimeout(refresh, RETRY_MILLISECONDS);
      const page = new DOMParser().parseFromString(html, "text/html");
      followingTheEnd(() => merge(page));
    }
  } finally {
    refreshing = false;
  }
}

// A browser allows few connections to one host, so a tab that is out of sight gives its own up.
function listen() {
  stream?.close();
  if (document.hidden) return;
  stream = new EventSource(address);
  stream.addEventListener("message", ({ data }) => {
    if (!["llm_call", "tool_call", "handoff"].includes(JSON.parse(data).type)) refresh();
  });
  stream.addEventListener("writing", ({ data }) => {
    const { turn, text } = JSON.parse(data);
    written.set(turn, text);
    followingTheEnd(showWriting);
  });
  // The browser retries a dropped stream by itself, but not one that a proxy answered with an error.
  stream.addEventListener("error", ({ target }) => {
    if (target.readyState === EventSource.CLOSED) setTimeout(listen, RETRY_MILLISECONDS);
  });
}

async function afterSending({ target: form, detail: sent }) {
  if (form.matches(".composer")) {
    if (form.elements.text.value === sent.get("text")) form.elements.text.value = "";
    form.elements.key.value = crypto.getRandomValues(new Uint32Array(4)).join("-");
    showEnd();
  } else if (form.matches(".suggestions")) {
    showEnd();
  } else {
    form.reset();
  }
  await refresh();
}

if (address) {
  listen();
  if (!document.getElementById(location.hash.slice(1))) showEnd();
  // On a phone the keyboard would cover the draft.
  if (matchMedia("(hover: hover)").matches) document.querySelector(".field textarea")?.focus({ preventScroll: true });
  document.addEventListener("visibilitychange", listen);
  document.addEventListener("sent", afterSending);
}
