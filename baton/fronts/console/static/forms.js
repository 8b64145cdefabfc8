// Forms are sent without leaving the page, so that a refusal loses nothing that was typed.

let unsaved = false;

async function refusal(response) {
  if (response.headers.get("content-type")?.includes("json")) return [(await response.json()).error.message];
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const problem = page.querySelector(".problem:not(:empty)");
  return problem ? [...problem.childNodes] : [`The server answered ${response.status}. Try again.`];
}

async function send(form, button) {
  const body = new URLSearchParams(new FormData(form, button));
  const response = await fetch(button?.getAttribute("formaction") ?? form.action, { method: "POST", body });
  if (!response.ok) return refusal(response);
  unsaved = false;
  if (form.dataset.fetch === "stay") {
    form.dispatchEvent(new CustomEvent("sent", { bubbles: true, detail: body }));
  } else {
    location.assign(response.url);
  }
  return [];
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!("fetch" in form.dataset)) return;
  event.preventDefault();
  if (form.ariaBusy === "true") return;
  form.ariaBusy = "true";
  const problem = form.querySelector(".problem");
  const words = await send(form, event.submitter).catch(() => ["Baton cannot be reached. Try again."]);
  problem.replaceChildren(...words);
  problem.scrollIntoView({ block: "nearest" });
  if (unsaved) for (const link of problem.querySelectorAll("a")) link.target = "_blank";
  form.ariaBusy = null;
});

document.addEventListener("input", ({ target }) => {
  if (target.closest("[data-unsaved]")) unsaved = true;
});

document.addEventListener("click", ({ target }) => {
  if (target.closest("[data-discards]")) unsaved = false;
});

window.addEventListener("beforeunload", (event) => {
  if (unsaved) event.preventDefault();
});
