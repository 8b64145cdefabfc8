// The keyboard. No single key decides: a letter picks the verdict, and Enter gives it.

const singleKeys = document.getElementById("single-keys");
singleKeys.checked = localStorage.getItem("baton-single-keys") !== "off";
singleKeys.addEventListener("change", () => {
  localStorage.setItem("baton-single-keys", singleKeys.checked ? "on" : "off");
});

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

function inField(event, field) {
  if (event.key === "Escape") return field.blur();
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  const saves = (event.ctrlKey || event.metaKey || field.name === "subject") && ".primary";
  const button = field.form.querySelector(field.closest(".composer") ? ".primary" : saves || ".armed");
  if (!button) return;
  event.preventDefault();
  field.form.requestSubmit(button);
}

document.addEventListener("keydown", (event) => {
  if (document.querySelector("dialog[open]")) return;
  if (event.target.matches("input, textarea, select")) return inField(event, event.target);
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || !singleKeys.checked) return;
  const control = document.querySelector(`[data-key="${CSS.escape(event.key.toLowerCase())}"]`);
  if (!control) return;
  event.preventDefault();
  if (control.name === "verdict") arm(control);
  else control.click();
});

document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (button?.dataset.opens) document.getElementById(button.dataset.opens).showModal();
  if (button?.value === "revise" && !button.form.elements.note.value.trim()) {
    event.preventDefault();
    arm(button);
  }
});
