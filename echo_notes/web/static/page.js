// Keeps what is shown in step with the server, without interrupting the audio or the typing.

export const $ = (selector, root = document) => root.querySelector(selector);
export const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];

export function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  });
}

/** At most one notice and one error show at a time, so that they never cover the page. */
export function toast(text, kind = "brief") {
  const item = Object.assign(document.createElement("p"), { className: `toast ${kind}`, textContent: text });
  if (kind !== "error") setTimeout(() => item.remove(), kind === "brief" ? 2000 : 6000 + 60 * text.length);
  if (kind !== "brief") {
    const close = Object.assign(document.createElement("button"), { textContent: "×" });
    close.ariaLabel = $("#toasts").dataset.close;
    close.onclick = () => item.remove();
    item.append(close);
  }
  if (kind === "error") item.role = "alert";
  for (const former of $$(`.toast.${kind}`)) former.remove();
  ($("dialog[open]") ?? $("#toasts")).append(item);
}

const editors = () => $$("dialog[open], [data-dirty]");

let latest;

/** Draw the page again, or the one at another address. An edit that begins meanwhile comes first. */
export async function redraw(address = location.href) {
  const before = editors(), own = (latest = Symbol());
  const response = await fetch(address, { headers: { Accept: "text/html" } });
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  if (own !== latest) return; // the answer to an earlier key may come last
  const begun = address === location.href && editors().find((editor) => !before.includes(editor));
  if (begun) return begun.addEventListener("close", () => redraw(), { once: true });
  if (!response.ok || new URL(response.url).pathname !== location.pathname) {
    for (const form of $$("[data-dirty]")) delete form.dataset.dirty;
    return location.assign(response.url);
  }
  const opened = $$("details[id][open]").map((details) => details.id);
  const scrolled = $$("[data-scrolls]").map((part) => [part.id, part.scrollTop]);
  const heights = $$(".turn").map((turn) => turn.offsetHeight);
  const focused = $$("main :is(input, select)").indexOf(document.activeElement);
  // Turns out of sight have no height of their own yet, and the page would jump.
  $$(".turn", fresh).forEach((turn, place) => {
    if (heights[place]) turn.style.containIntrinsicSize = `auto ${heights[place] - 10}px`;
  });
  const top = scrollY, typed = $("main [type=search]:focus");
  const caret = typed && [typed.selectionStart, typed.selectionEnd];
  $("main").replaceWith($("main", fresh));
  scrollTo(0, address === location.href ? top : 0);
  for (const id of opened) document.getElementById(id)?.setAttribute("open", "");
  for (const [id, offset] of scrolled) document.getElementById(id)?.scrollTo(0, offset);
  if (typed) $(`main [type=search][name="${typed.name}"]`)?.replaceWith(typed); // with the keys since
  (typed ?? $$("main :is(input, select)")[focused])?.focus({ preventScroll: true });
  typed?.setSelectionRange(...caret);
  document.title = fresh.title;
  history.replaceState(null, "", response.url + location.hash);
  document.dispatchEvent(new Event("drawn"));
}

function follow() {
  const isBusy = $("dialog[open], [data-dirty], form[aria-busy], input:is([type=search], [type=date]):focus");
  const isChoosing = $$("#downloads [type=checkbox]").some((box) => box.checked !== box.defaultChecked);
  if ($("main[data-follows]") && !isBusy && !isChoosing) redraw().catch(() => {});
}

const drawn = new WeakMap();

/** Only the parts that changed are replaced, so a button stays under the pointer. */
export function patch(region, html) {
  const fresh = Object.assign(document.createElement("div"), { innerHTML: html });
  const [before, after] = [region, fresh].map((root) => $$("[data-part]", root));
  const names = (parts) => parts.map((part) => part.dataset.part).join();
  if (after.length && names(before) === names(after)) {
    after.forEach((part, place) => {
      const shown = drawn.get(before[place]) ?? before[place].outerHTML.replaceAll(' aria-busy="true"', "");
      if (shown === part.outerHTML) return;
      drawn.set(part, part.outerHTML);
      before[place].replaceWith(part);
    });
  } else if (drawn.get(region) !== html) region.replaceChildren(...fresh.childNodes);
  drawn.set(region, html);
}

async function update(region, address) {
  const result = await fetch(address).then((response) => response.json(), () => null);
  if (result?.error) region.textContent = result.error;
  else if (result) patch(region, result.html);
  return Boolean(result && !result.error);
}

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

async function poll(region) {
  if (!("atOnce" in region.dataset)) await pause(region.dataset.every);
  while (region.isConnected) {
    const isWell = document.hidden || (await update(region, region.dataset.poll));
    if (!isWell) drawn.delete(region);
    await pause(isWell ? region.dataset.every : 5000);
  }
}

export async function showActivity() {
  const ended = () => $("#activity [data-ended]")?.dataset.ended;
  const before = ended();
  if (before === undefined) return;
  const result = await fetch("/activity").then((response) => response.json(), () => null);
  if (result?.html) patch($("#activity"), result.html);
  if (ended() !== before) follow();
}

async function watchActivity() {
  for (let round = 1; ; round++) {
    await pause(700);
    if (!document.hidden && ($("[data-busy], [aria-busy]") || round % 7 === 0)) await showActivity();
  }
}

export function start() {
  document.addEventListener("drawn", () => $$("[data-poll]").forEach(poll));
  document.dispatchEvent(new Event("drawn"));
  addEventListener("focus", follow); // back from Obsidian
  addEventListener("beforeunload", (event) => $("[data-dirty]") && event.preventDefault());
  watchActivity();
}
