// The keyboard. No single key decides: a letter picks the verdict, and Enter gives it.

const singleKeys = document.getElementById("single-keys");
singleKeys.checked = localStorage.getItem("baton-single-keys") !== "off";
singleKeys.addEventListener("change", () => {
  localStorage.setItem("baton-single-keys", singleKeys.checked ? "on" : "off");
});

// The letter that moved the focus to Approve, which may turn out to begin a word.
let pickedBy = "";
document.addEventListener("focusout", () => { pickedBy = ""; });

function arm(button) {
  if (!button.dataset.prompt) return button.focus();
  const note = button.form.elements.note;
  const usual = note.placeholder;
  note.focus();
  note.placeholder = button.dataset.prompt;
  button.classList.add("armed");
  note.addEventListener("blur", () => {
    note.placeholder = usual;
    button.classList.remove("armed");
  }, { once: true });
}

// A click that Space makes on a focused button would be a verdict from a stray key.
function onVerdict(event, button) {
  if (event.key === "Enter" && event.repeat) event.preventDefault();
  if (event.key === "Escape") button.blur();
  if (isCharacter(event) && button.dataset.key && singleKeys.checked) typeInNote(button.form, pickedBy);
  else if (event.key === " ") event.preventDefault();
}

// What is no shortcut is taken for the start of a note, so that its later letters pick nothing.
function typeInNote({ elements: { note } }, before) {
  note.focus();
  note.setRangeText(before, note.value.length, note.value.length, "end");
}

function controlFor(event) {
  return document.querySelector(`[data-key="${CSS.escape(event.key.toLowerCase())}"]`);
}

function isCharacter(event) {
  return [...event.key].length === 1 && !event.ctrlKey && !event.metaKey;
}

function inField(event, field) {
  if (event.key === "Escape") return field.blur();
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  const saves = (event.ctrlKey || event.metaKey || field.name === "subject") && ".primary";
  const button = field.form.querySelector(field.closest(".composer") ? ".primary" : saves || ".armed");
  if (!button) return;
  event.preventDefault();
  if (!event.repeat) field.form.requestSubmit(button);
}

document.addEventListener("keydown", (event) => {
  if (document.querySelector("dialog[open]")) return;
  if (event.target.matches("input, textarea, select")) return inField(event, event.target);
  if (event.target.name === "verdict" && (pickedBy || !controlFor(event))) return onVerdict(event, event.target);
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || !singleKeys.checked) return;
  const control = controlFor(event);
  if (!control) {
    const form = document.querySelector("[name=verdict][data-key]")?.form;
    if (form && isCharacter(event) && event.key !== " ") typeInNote(form, "");
    return;
  }
  event.preventDefault();
  if (control.type === "search") return control.focus();
  if (control.name !== "verdict") return control.click();
  arm(control);
  if (control === document.activeElement) pickedBy = event.key;
});

document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  // By the second click of two, another draft or delivery may be under the pointer.
  if (event.detail > 1 && button?.form && "fetch" in button.form.dataset) return event.preventDefault();
  if (button?.dataset.opens) document.getElementById(button.dataset.opens).showModal();
  if (button?.value === "revise" && button.form.elements.note?.value.trim() === "") {
    event.preventDefault();
    arm(button);
  }
});
