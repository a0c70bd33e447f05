// Notes that are typed during a recording are saved as they are typed, and before it is stopped.
import { beforeSubmit, post, valuesOf } from "./actions.js";
import { $, on } from "./page.js";

let timer, saving = Promise.resolve();

async function send(form) {
  if (!form || !("dirty" in form.dataset)) return;
  const values = valuesOf(form);
  const result = await (await post("/recording/notes", values))?.json();
  if (!result) return;
  if (result.text === undefined) return delete form.dataset.dirty && location.reload(); // the vault's text was kept
  form.elements.was.value = result.text;
  if (form.elements.text.value === values.text) delete form.dataset.dirty;
}

const save = () => (saving = saving.then(() => send($("form[data-notes]"))));

on("input", "form[data-notes]", (form) => {
  form.dataset.dirty = "";
  clearTimeout(timer);
  timer = setTimeout(save, 700);
});
beforeSubmit.push(save);
