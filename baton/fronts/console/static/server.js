// Reading a page from the server, and saying so when that cannot be done.

const PATIENCE_MILLISECONDS = 30_000;
export const UNREACHABLE = "Baton cannot be reached.";
export const home = document.querySelector(".wordmark").href;

const banner = Object.assign(document.createElement("p"), { className: "connection", ariaLive: "polite" });
document.querySelector(".masthead").after(banner);

export function userOf(page) {
  return page.body.dataset.user;
}

export async function parse(response) {
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

export function signedOut() {
  const next = location.pathname.slice(new URL(home).pathname.length - 1);
  const href = `${home}signin?${new URLSearchParams({ next })}`;
  const link = Object.assign(document.createElement("a"), { href, textContent: "Sign in again." });
  link.dataset.returns = "";
  return ["You are signed out. ", link];
}

// Gives `{ page }`, or else `{ trouble }`: the words for why there is none.
export async function read(address) {
  try {
    const response = await fetch(address, { signal: AbortSignal.timeout(PATIENCE_MILLISECONDS) });
    const page = await parse(response);
    if (!response.ok) return { trouble: [page.querySelector(".problem")?.textContent || UNREACHABLE] };
    if (!userOf(page)) return { trouble: signedOut() };
    if (userOf(page) === userOf(document)) return { page };
    return { trouble: [`This browser is now signed in as ${userOf(page)}, and the page was opened by ${userOf(document)}.`] };
  } catch {
    return { trouble: [UNREACHABLE] };
  }
}

// For a page that keeps itself up to date, and so will ask again. Without a page, the banner says why.
export async function reload(address) {
  const { page, trouble } = await read(address);
  const words = page ? [] : [...trouble, " What is shown may be out of date. The page keeps trying."];
  // A screen reader would say it again at each try.
  if (words.map((part) => part.textContent ?? part).join("") !== banner.textContent) banner.replaceChildren(...words);
  return page;
}
