// Forms and buttons. A form with `data-post` is sent as JSON. Then the page is drawn again, unless
// it has `data-stay`, or `data-into` for the HTML that comes back.
import { $, $$, on, patch, redraw, showActivity, toast } from "./page.js";

function choose(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue)));
}

export async function agrees(question) {
  $("#question-text").textContent = question;
  return Boolean(await choose($("#question")));
}

/** The response, or null if the user has gone back or been told of an error. */
export async function post(address, values, headers = {}) {
  const options = { method: "POST", body: JSON.stringify(values) };
  const response = await fetch(address, { ...options, headers: { ...headers, "Content-Type": "application/json" } }).catch(() => null);
  if (response?.ok) return response;
  const { error, question, key, current } = response ? await response.json() : { error: document.body.dataset.offline };
  if (key) return post(address, values, { "X-Replies": `${headers["X-Replies"] ?? ""}&${key}=${(await agrees(question)) ? "yes" : "no"}` });
  if (question) return (await agrees(question)) ? post(address, values, { "X-Consent": "yes" }) : null;
  if (current === undefined) return toast(error, "error") ?? null;
  $("#theirs").value = current;
  $("#mine").value = values.text ?? values.was;
  const choice = await choose($("#conflict"));
  if (choice === "mine") return post(address, { ...values, text: $("#mine").value, was: current, overrules: true }, headers);
  if (!choice && values.text !== undefined) values.keep?.($("#mine").value);
  return choice ? Response.json({ notices: [] }) : null;
}

export function valuesOf(form, submitter) {
  const values = Object.fromEntries(new FormData(form, submitter));
  for (const box of $$("input[type=checkbox][name]", form)) values[box.name] = box.checked;
  // Not enumerable, so it is not sent. It takes back what was typed while comparing versions.
  return Object.defineProperty(values, "keep", { value: (text) => (form.elements.text.value = text) });
}

/** What must be saved before any form is sent. */
export const beforeSubmit = [];

async function submit(form, submitter) {
  await Promise.all(beforeSubmit.map((save) => save()));
  const { into, confirm, remember } = form.dataset;
  if (confirm && !(await agrees(confirm))) return;
  for (const former of $$(".toast")) former.remove();
  const values = valuesOf(form, submitter);
  const result = await (await post(submitter?.dataset.post ?? form.dataset.post, values))?.json();
  if (!result) return $("[type=checkbox], select", form) && "auto" in form.dataset && form.reset();
  delete form.dataset.dirty;
  if (result.leave) return location.assign(result.leave);
  if (remember) history.replaceState(null, "", `?${new URLSearchParams({ [remember]: values[remember] })}`);
  if (into && $(into)) patch($(into), result.html);
  else if (!into && !("stay" in form.dataset)) await redraw(result.go || undefined);
  if (result.notices.length) toast(result.notices.join("\n"), "lasting");
  if (result.say) toast(result.say);
  showActivity();
}

on("submit", "form[data-post]", async (form, event) => {
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  await submit(form, event.submitter).finally(() => (form.ariaBusy = null));
});
on("change", "form[data-auto]", (form, { target }) => {
  if (target.type === "search" && !form.dataset.post) return; // it has filtered while it was typed
  // A year that is being typed is a date too.
  if (target.type !== "date" || !/^0/.test(target.value)) form.requestSubmit();
});
on("submit", "form[data-auto]:not([data-post])", (form, event) => {
  event.preventDefault();
  redraw(`${form.action}?${new URLSearchParams(new FormData(form))}`);
});
let typing;
on("input", "form[data-auto]:not([data-post]) [type=search]", (box, event) => {
  clearTimeout(typing);
  if (!event.isComposing) typing = setTimeout(() => box.form?.isConnected && box.form.requestSubmit(), 250);
});
on("compositionend", "form[data-auto]:not([data-post]) [type=search]", (box) => box.form.requestSubmit());

on("input", "form[data-guard]", (form) => (form.dataset.dirty = ""));
on("keydown", "textarea[data-enter]", (box, event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  box.form.requestSubmit();
});
on("click", "a[data-swap]", (anchor, event) => {
  event.preventDefault();
  redraw(anchor.href);
});
on("click", "[data-dialog]", (button) => {
  $(button.dataset.dialog).showModal();
  document.activeElement.select?.();
});
on("click", "[data-close]:is(button)", (button) => button.closest("dialog").close());
document.addEventListener("close", ({ target }) => {
  for (const form of $$("form", target)) delete form.dataset.dirty;
  for (const former of $$(".toast", target)) former.remove();
}, true);
document.addEventListener("click", ({ target }) => {
  for (const menu of $$(".menu[open]")) if (!menu.contains(target) || target.closest("a")) menu.open = false;
});
on("click", "[data-copy]", async ({ dataset }) => {
  await navigator.clipboard.writeText(dataset.copy);
  toast(dataset.copied);
});
on("change", "[data-cookie]", (select) => {
  document.cookie = `echo-notes-${select.dataset.cookie}=${select.value}; path=/; max-age=34560000; samesite=lax`;
  location.reload();
});
document.addEventListener("drawn", () => $("form[data-at-once]")?.requestSubmit());
