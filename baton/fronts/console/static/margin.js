// Pointing at a sentence, or focusing it, lights up its note. It works the other way too.

const noted = document.querySelectorAll("[data-note]");
const margin = document.querySelector(".margin");

function light({ target }) {
  const number = target.closest("[data-note]")?.dataset.note;
  for (const element of noted) element.classList.toggle("lit", element.dataset.note === number);
  if (number && target.closest(".sentence")) reveal(document.getElementById(`note-${number}`));
}

// Only the margin scrolls: the sentence must stay under the pointer.
function reveal(note) {
  const frame = margin.getBoundingClientRect();
  const { top, bottom } = note.getBoundingClientRect();
  if (top < frame.top || bottom > Math.min(frame.bottom, innerHeight)) {
    margin.scrollBy({ top: top - frame.top - 16, behavior: "smooth" });
  }
}

document.body.addEventListener("pointerover", light);
document.body.addEventListener("focusin", light);
