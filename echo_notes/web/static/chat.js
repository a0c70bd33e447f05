// A conversation: sending, the reply as it is written, and the answers to previews.
import { $, $$, on, pause, redraw } from "./page.js";
import { stream } from "./stream.js";

let stopper = null;
const box = () => $("#composer textarea");
const made = (tag, className, textContent = "") => Object.assign(document.createElement(tag), { className, textContent });
const toEnd = () => scrollTo(0, $(".talk").getBoundingClientRect().bottom + scrollY - innerHeight + 24);
const isAtEnd = () => $(".talk").getBoundingClientRect().bottom < innerHeight + 80;

/** Streams a reply into `place`, and then draws the page again. False if nothing was kept. */
async function converse(address, values, place) {
  const quotes = place.appendChild(made("div", "first-quotes"));
  const growing = place.appendChild(made("p", "growing"));
  let id = values.id;
  stopper = new AbortController();
  setBusy(true);
  toEnd();
  const hear = (event) => {
    const follows = isAtEnd();
    id = event.id ?? id;
    quotes.append(...(event.quotes ?? []).map((quote) => made("p", "muted", quote)));
    growing.append(event.text ?? "");
    if (follows) toEnd();
  };
  const isKept = (await stream(address, values, hear, stopper.signal)) || stopper.signal.aborted;
  if (stopper.signal.aborted) await pause(500); // for the server to keep what had come
  if (isKept) {
    const draft = box()?.value;
    await redraw(`/chat?${new URLSearchParams(id ? { id } : {})}`).catch(() => {});
    if (box()) box().value = draft;
  }
  quotes.remove();
  growing.remove();
  stopper = null;
  setBusy(false);
  return isKept;
}

function setBusy(isBusy) {
  $("#thread").ariaBusy = isBusy ? "true" : null;
  if (box()) [$("#stop").hidden, $("#send").hidden] = [!isBusy, isBusy];
  for (const button of $$(".step button, [data-say]")) button.disabled = isBusy;
}

async function say(text) {
  const added = [made("p", "said", text), made("div", "reply")];
  $("#thread").append(...added);
  const isKept = await converse("/chat/say", { text, id: $("#composer").dataset.id }, added[1]);
  if (!isKept) for (const part of added) part.remove();
  return isKept;
}

function showCommands(start) {
  for (const button of $$("[data-command]")) button.hidden = !start || !button.dataset.command.startsWith(start);
  $("#commands").hidden = !$("[data-command]:not([hidden])");
}

on("submit", "#composer", async (_, event) => {
  event.preventDefault();
  const text = box().value;
  if (stopper || !text.trim()) return;
  box().value = "";
  showCommands("");
  if (!(await say(text))) box().value = [text, box().value].filter(Boolean).join("\n");
});
on("submit", "form[data-step]", (form, event) => {
  event.preventDefault();
  const only = $("[name=only]", form) && new FormData(form).getAll("only").map(Number);
  const values = { id: new URLSearchParams(location.search).get("id"), step: form.dataset.step, yes: Boolean(event.submitter.value), only };
  if (!stopper) converse("/chat/decide", values, form.parentElement);
});
on("submit", "#attach form", (form, event) => {
  event.preventDefault();
  form.closest("dialog").close();
  if (!stopper) say(`/attach ${form.elements.note.value}`);
});
on("focusin", "#attach input", async ({ list }) => {
  if (list.options.length) return;
  const notes = await fetch("/chat/notes").then((response) => response.json(), () => []);
  list.replaceChildren(...notes.map((note) => new Option(note)));
});
on("click", "[data-say]", (button) => stopper || say(button.dataset.say));
on("click", "#stop", () => stopper?.abort());
on("click", "#show-commands", () => showCommands($("#commands").hidden ? "/" : ""));
on("input", "#composer textarea", ({ value }) => showCommands(value.replace("／", "/").toLowerCase()));
on("click", "[data-command]", ({ dataset }) => {
  box().value = `${dataset.command} ${box().value.replace(/^[/／]\S*\s*/, "")}`;
  showCommands("");
  box().focus();
});
addEventListener("beforeunload", (event) => box()?.value.trim() && event.preventDefault());

function settle() {
  if ($("#shelf :focus")) return;
  if ($(".said")) toEnd();
  if (matchMedia("(hover: hover)").matches) box()?.focus({ preventScroll: true });
}
history.scrollRestoration = "manual";
document.addEventListener("drawn", settle);
settle();
