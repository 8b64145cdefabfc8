// What is typed into a form is kept in this tab until it is sent, so it outlasts other pages and sessions.

const STORE = `baton-typed ${document.body.dataset.user}`;
const FIELDS = "form[data-fetch] :is(textarea, select, input:not([type]), input[type=text])";
const typed = new Map(stored());

function stored() {
  try {
    return JSON.parse(sessionStorage.getItem(STORE));
  } catch {
    return [];
  }
}

function save() {
  try {
    sessionStorage.setItem(STORE, JSON.stringify([...typed]));
  } catch {
    // The browser allows no storage, or it is full. The text still lasts as long as this page.
  }
}

// A note is about a draft, whichever version or page its form is on.
function keyOf({ form, name }) {
  return `${form.dataset.about ?? new URL(form.action).pathname} ${name}`;
}

function inOneLine(text) {
  return text.trim().split(/\s+/).join(" ");
}

// Fills each field in `part` with what was typed into it. Returns the fields that this changed.
export function restore(part) {
  const fields = [...part.querySelectorAll(FIELDS)];
  const changed = fields.filter((field) => typed.has(keyOf(field)) && typed.get(keyOf(field)) !== field.value);
  for (const field of changed) field.value = typed.get(keyOf(field));
  showUnsent();
  return changed;
}

// A note that has no field any more is shown where its draft's last form was.
function showUnsent() {
  const placed = new Set([...document.querySelectorAll(FIELDS)].map(keyOf));
  for (const notice of [...document.querySelectorAll("[data-unsent]")].reverse()) {
    const key = `${notice.dataset.unsent} note`;
    const note = inOneLine(typed.get(key) ?? "");
    if (JSON.parse(notice.dataset.recorded).map(inOneLine).includes(note) && typed.delete(key)) save();
    notice.hidden = !note || !typed.has(key) || placed.has(key);
    notice.textContent = notice.hidden ? "" : `The review was closed meanwhile, so your note was not recorded: ${note}`;
    placed.add(key);
  }
}

// With `sent`, what has been typed since then is kept.
export function forget(form, sent) {
  for (const { name } of form.elements) {
    const key = keyOf({ form, name });
    if (!sent || typed.get(key) === sent.get(name)) typed.delete(key);
  }
  save();
  showUnsent();
}

export function forgetAll() {
  typed.clear();
  save();
}

document.addEventListener("input", ({ target }) => {
  if (!target.matches(FIELDS)) return;
  typed.set(keyOf(target), target.value);
  save();
});
