// A live chat. An event only says that something changed: the server draws it, as it drew the page.

import { reload } from "./server.js";
import { restore } from "./typed.js";

const SETTLE_MILLISECONDS = 800;
const RETRY_MILLISECONDS = 5000;
const QUIET_MILLISECONDS = 30_000;
const chat = document.querySelector("[data-events]")?.dataset;
const thread = document.getElementById("thread");
const written = new Map();
let stream;
let nextRefresh;
let refreshing = false;
let outdated = false;
let hasAsked = false;

function followingTheEnd(change) {
  const atEnd = innerHeight + scrollY >= thread.offsetTop + thread.offsetHeight - 40;
  const known = new Set(cards().map(placeOf));
  change();
  if (!atEnd || "earlier" in chat) return;
  showEnd();
  showTop(cards().find((card) => !known.has(placeOf(card))));
}

function cards(part = thread) {
  return [...part.querySelectorAll(".card")];
}

function placeOf(card) {
  return `${card.parentElement.id} ${card.ariaLabel}`;
}

// A card that is taller than the screen is read from its top, which says whom it goes to.
function showTop(card) {
  if (card && card.getBoundingClientRect().top < parseFloat(getComputedStyle(card).scrollMarginTop)) card.scrollIntoView();
}

function showEnd() {
  scrollBy(0, thread.parentElement.getBoundingClientRect().bottom - innerHeight);
}

function showLatest() {
  showEnd();
  showTop(cards(thread.lastElementChild ?? thread).find(({ dataset }) => dataset.status === "pending"));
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
  restore(thread);
  showWriting();
}

function replace(old, fresh) {
  const focused = old.contains(document.activeElement) && document.activeElement;
  old.replaceWith(fresh);
  // The cards below have moved, so one of their buttons may be where the last tap was.
  for (const button of thread.querySelectorAll(".decision .button")) {
    button.animate({ pointerEvents: ["none", "none"] }, SETTLE_MILLISECONDS);
  }
  if (focused) ((focused.closest(".working") && fresh.querySelector(".working button")) || fresh).focus();
}

async function refresh() {
  outdated = true;
  if (refreshing) return;
  refreshing = true;
  let page;
  try {
    while (outdated) {
      const showsAnswer = hasAsked;
      outdated = hasAsked = false;
      page = await reload(chat.page);
      if (page) followingTheEnd(() => merge(page));
      if (page && showsAnswer) showLatest();
    }
  } finally {
    refreshing = false;
    refreshLater(!page);
  }
}

// No event of this conversation tells of another's draft, of a new warning or of a silent loss of the server.
function refreshLater(isLost) {
  const soon = isLost || thread.querySelector("[data-elsewhere]");
  clearTimeout(nextRefresh);
  nextRefresh = setTimeout(() => document.hidden || refresh(), soon ? RETRY_MILLISECONDS : QUIET_MILLISECONDS);
}

// A browser allows few connections to one host, so a tab that is out of sight gives its own up.
function listen() {
  stream?.close();
  if (document.hidden) return;
  stream = new EventSource(chat.events);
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
    refresh();
    if (target.readyState === EventSource.CLOSED) setTimeout(listen, RETRY_MILLISECONDS);
  });
}

function afterSending({ detail: { form, sent } }) {
  if (form.matches(".composer")) {
    if (form.elements.text.value === sent.get("text")) form.elements.text.value = "";
    form.elements.key.value = crypto.getRandomValues(new Uint32Array(4)).join("-");
  } else {
    form.reset();
  }
  hasAsked = !("earlier" in chat) && (sent.has("text") || sent.get("verdict") === "revise" || form.matches(".retry"));
  refresh();
}

if (chat) {
  listen();
  refreshLater();
  if (!document.getElementById(location.hash.slice(1))) showLatest();
  // On a phone the keyboard would cover the draft.
  if (matchMedia("(hover: hover)").matches) document.querySelector(".field textarea")?.focus({ preventScroll: true });
  document.addEventListener("visibilitychange", () => {
    listen();
    if (!document.hidden) refresh();
  });
  addEventListener("offline", refresh);
  document.addEventListener("sent", afterSending);
}
