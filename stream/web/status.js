// Fetches the page again, and swaps only the parts that changed, so that the rest keeps its
// tooltips, selection and scroll position.

const EVERY_MS = 2000;
const PATIENCE_MS = 10000;

async function refresh() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (!response.ok) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const shown = document.querySelectorAll("main > *");
  page.querySelectorAll("main > *").forEach((part, place) => {
    if (!part.isEqualNode(shown[place])) shown[place].replaceWith(part);
  });
  document.title = page.title;
}

for (;;) {
  await new Promise((resolve) => setTimeout(resolve, EVERY_MS));
  if (document.hidden) continue;
  const failed = await refresh().then(() => false, () => true);
  document.body.classList.toggle("stale", failed);
}
