// The server draws everything. This fetches it again, so that a page keeps its files and its place.

async function fetchPage(address, options) {
  const response = await fetch(address, options);
  return [response, new DOMParser().parseFromString(await response.text(), "text/html")];
}

// Keeps a page on running jobs up to date.
async function refresh(live) {
  const lost = document.getElementById("lost");
  try {
    const [response, page] = await fetchPage(location.href);
    if (response.status >= 500) throw new Error("unavailable");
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
  setTimeout(refresh, document.hidden ? 10000 : 1500, live);
}

const live = document.getElementById("live");
if (live) setTimeout(refresh, 1000, live);

// A form with `data-reply` names the element that shows its answer. No POST enters the history,
// so Back never asks to send one again.
async function send(form, button, reply) {
  const body = new FormData(form, button);
  const options = { method: "POST", body: form.enctype === "multipart/form-data" ? body : new URLSearchParams(body) };
  // `form.action` would be the button of that name.
  const [response, page] = await fetchPage(form.getAttribute("action") ?? "", options);
  if (response.redirected) return location.assign(response.url);
  const answer = page.getElementById(reply.id);
  const parts = answer?.children.length ? answer.children : page.querySelectorAll("[role=alert]");
  if (!parts.length) throw new Error("unavailable");
  reply.replaceChildren(...parts);
  reply.scrollIntoView();
  form.querySelector("[role=status]").textContent = "";
  const boxes = [...form.querySelectorAll("[name=cv]")].map((box) => box.value);
  if (response.ok) history.replaceState({ id: reply.id, html: reply.innerHTML, boxes }, "");
}

for (const form of document.querySelectorAll("form[data-reply]")) {
  const [note, reply] = [form.querySelector("[role=status]"), document.getElementById(form.dataset.reply)];
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (note.textContent === "Working…") return; // A second click would start a second job.
    note.textContent = "Working…";
    try {
      await send(form, event.submitter, reply);
    } catch {
      note.textContent = "It could not be sent. Choose any file that has changed again, and retry.";
    }
  });
  addEventListener("pageshow", () => (note.textContent = ""));
}

// A browser cannot point at a wrong value in a closed section.
document.addEventListener("invalid", (event) => event.target.closest("details")?.setAttribute("open", ""), true);

// A file and its menu agree: choosing one clears the other.
for (const input of document.querySelectorAll("input[data-menu]")) {
  const menu = input.form.elements[input.dataset.menu];
  input.addEventListener("change", () => input.files.length && (menu.value = "upload"));
  menu.addEventListener("change", () => menu.value === "upload" || (input.value = ""));
}

for (const zone of document.querySelectorAll(".drop")) {
  const input = zone.querySelector("input");
  zone.addEventListener("dragover", (event) => event.preventDefault());
  zone.addEventListener("drop", (event) => {
    event.preventDefault();
    input.files = event.dataTransfer.files;
    input.dispatchEvent(new Event("change"));
  });
}

// The button that promotes is for the alias that was checked, so it goes when another is typed.
const [alias, checked] = [document.getElementById("alias"), document.getElementById("checked")];
if (checked) {
  const update = () => (checked.hidden = alias.value !== alias.defaultValue);
  alias.addEventListener("input", update);
  addEventListener("pageshow", update);
}

// The playground's boxes.
const cvs = document.getElementById("cvs");

function addCv() {
  const label = cvs.appendChild(cvs.firstElementChild.cloneNode(true));
  label.querySelector("span").textContent = `CV ${cvs.children.length}`;
  label.querySelector("textarea").value = "";
  return label.querySelector("textarea");
}

if (cvs) {
  const button = document.getElementById("add-cv");
  button.hidden = false;
  button.addEventListener("click", () => addCv().focus());
}

// Coming back to a page shows its last answer again.
if (history.state?.html && performance.getEntriesByType("navigation")[0]?.type === "back_forward") {
  const { id, html, boxes } = history.state;
  document.getElementById(id).innerHTML = html;
  boxes.forEach((text, at) => ((cvs.children[at]?.querySelector("textarea") ?? addCv()).value = text));
}
