// The Copy button of an approved text.

// A page that is served over plain HTTP has no `navigator.clipboard`, but has the older command.
async function copy(text) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  const fill = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", fill);
  const copied = document.execCommand("copy");
  document.removeEventListener("copy", fill);
  if (!copied) throw new Error("The browser refused to copy.");
}

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-copy]");
  if (!button) return;
  button.parentElement.querySelector("[role=status]").textContent = await copy(button.dataset.copy).then(
    () => "Copied.",
    () => "The browser refused. Select the text and copy it by hand.",
  );
});
