// Fetches the page again, and edits the one shown until it matches. Elements stay where they are,
// and so keep their scroll position, focus and tooltips.

const EVERY_MS = 2000;
const PATIENCE_MS = 10000;

function match(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  if (shown.nodeName !== fresh.nodeName) return shown.replaceWith(fresh);
  if (shown.nodeType !== Node.ELEMENT_NODE) return void (shown.nodeValue = fresh.nodeValue);
  for (const name of shown.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
  const [old, wanted] = [[...shown.childNodes], [...fresh.childNodes]];
  wanted.forEach((node, place) => (old[place] ? match(old[place], node) : shown.append(node)));
  old.slice(wanted.length).forEach((node) => node.remove());
}

async function refresh() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(PATIENCE_MS) });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  match(document.querySelector("main"), page.querySelector("main").cloneNode(true));
  document.title = page.title;
}

for (;;) {
  await new Promise((resolve) => setTimeout(resolve, EVERY_MS));
  if (document.hidden) continue;
  const failed = await refresh().then(() => false, () => true);
  document.body.classList.toggle("stale", failed);
}
