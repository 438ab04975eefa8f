// Keeps the host's page up to date. Only parts that changed are swapped, so a link can be copied.

setInterval(async () => {
  const text = await fetch(location.href).then((answer) => answer.ok && answer.text(), () => null);
  document.querySelector("#trouble").hidden = Boolean(text);
  if (!text) return;
  const page = new DOMParser().parseFromString(text, "text/html");
  for (const part of page.querySelectorAll("section[id]")) {
    const shown = document.getElementById(part.id);
    if (!part.isEqualNode(shown)) shown.replaceWith(part);
  }
}, 2000);
