// Every page works without this file. It adds results that follow the typing, and a few conveniences.

const PAUSE_MS = 120;

/** Ask for the page that the form would lead to, and take over the one element that it names. */
async function refresh(form, signal) {
  const fields = new URLSearchParams(new FormData(form));
  const isPost = form.getAttribute("method") === "post";
  const url = isPost ? form.getAttribute("action") : `${location.pathname}?${fields}`;
  fields.set("do", "preview");
  const response = await fetch(url, isPost ? { method: "POST", body: fields, signal } : { signal });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const fresh = page.getElementById(form.dataset.live);
  if (!fresh) throw new Error(page.querySelector("[role=alert]")?.textContent ?? "Reload the page to go on.");
  document.getElementById(form.dataset.live).replaceChildren(...fresh.childNodes);
  if (!isPost) history.replaceState(null, "", url);
  showControls();
}

function showFault(form, error) {
  if (error.name === "AbortError") return;
  const textContent = error instanceof TypeError ? "The server cannot be reached." : error.message;
  const notice = Object.assign(document.createElement("p"), { className: "notice bad", textContent });
  document.getElementById(form.dataset.live).replaceChildren(notice);
}

function followTyping(form) {
  let timer, asking;
  form.addEventListener("input", () => {
    clearTimeout(timer);
    asking?.abort();
    asking = new AbortController();
    timer = setTimeout(() => refresh(form, asking.signal).catch((error) => showFault(form, error)), PAUSE_MS);
  });
}

function showControls() {
  for (const control of document.querySelectorAll("[data-add-row], [data-tick-all]")) control.hidden = false;
  for (const control of document.querySelectorAll("[data-unless-live]")) control.hidden = true;
}

function addRow(button) {
  const last = button.parentElement.previousElementSibling;
  const row = last.cloneNode(true);
  for (const field of row.querySelectorAll("input, textarea")) field.value = "";
  last.after(row);
  row.querySelector("select, input, textarea").focus();
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-add-row]")) addRow(target);
  if (target.matches("[data-tick-all] input")) {
    for (const box of target.form.querySelectorAll("[type=checkbox]")) box.checked = target.checked;
  }
  if (!target.closest(".switcher")) document.querySelector(".switcher").open = false;
});

document.addEventListener("keydown", (event) => {
  const search = document.querySelector("[type=search]");
  if (event.key === "/" && search && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    search.focus();
  }
  if (event.key === "Escape") document.querySelector(".switcher").open = false;
  // Enter in a trial's field must not save the rule beside it.
  if (event.key === "Enter" && event.target.matches("[data-enter-previews] input")) {
    event.preventDefault();
    event.target.form.dispatchEvent(new Event("input"));
  }
});

// A reload should not say again what the last form did.
const address = new URL(location);
for (const name of ["done", "masked", "unindexed"]) address.searchParams.delete(name);
history.replaceState(null, "", address);

document.querySelectorAll("form[data-live]").forEach(followTyping);
showControls();
const menu = document.querySelector(".side nav");
menu.scrollLeft = (menu.querySelector("[aria-current]")?.offsetLeft ?? 0) - menu.clientWidth / 2;
// On a narrow screen, a graph starts at the record that it is about.
document.querySelector(".picture .centre")?.scrollIntoView({ block: "nearest", inline: "center" });
