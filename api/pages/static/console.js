// Keeps a running job's page up to date. The server draws everything; this only fetches it again.
const live = document.getElementById("live");

async function refresh() {
  const lost = document.getElementById("lost");
  try {
    const response = await fetch(location.href);
    if (response.status >= 500) throw new Error("unavailable");
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const fresh = page.getElementById("live");
    if (!fresh) return location.reload(); // The job has ended, or the key is no longer good.
    // Only the parts that changed are replaced, so that a table keeps its focus and its scrolling.
    const [old, parts] = [[...live.children], [...fresh.children]];
    if (old.length !== parts.length) live.replaceChildren(...parts);
    else old.forEach((part, at) => part.isEqualNode(parts[at]) || part.replaceWith(parts[at]));
    lost.hidden = true;
  } catch {
    lost.hidden = false;
  }
  setTimeout(refresh, document.hidden ? 10000 : 1500);
}

if (live) setTimeout(refresh, 1000);

// A second click on a slow form would start a second job.
for (const form of document.querySelectorAll("form[data-once]")) {
  const note = form.querySelector("[role=status]");
  form.addEventListener("submit", (event) => {
    if (note.textContent) event.preventDefault();
    note.textContent = "Working…";
  });
  addEventListener("pageshow", () => (note.textContent = ""));
}
