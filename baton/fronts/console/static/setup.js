// A form whose answer takes a while says so, and is not sent twice.

window.addEventListener("submit", ({ target: form, submitter: button, defaultPrevented }) => {
  if (defaultPrevented || !form.dataset.slow || !button) return;
  const label = button.textContent;
  Object.assign(button, { disabled: true, textContent: form.dataset.slow });
  window.addEventListener("pagehide", () => Object.assign(button, { disabled: false, textContent: label }));
});
