// The meeting assistant's buttons, and its window.
import { post } from "./actions.js";
import { $, on, patch } from "./page.js";
import { stream } from "./stream.js";

const SIZE = { width: 400, height: 620 };

async function showCall() {
  const result = await fetch("/meeting/now").then((response) => response.json(), () => null);
  if (result?.html && $("#call")) patch($("#call"), result.html);
}

async function ask(form, intent) {
  const [box, { question }] = [$("#streaming"), form.elements];
  if (!box.hidden || !(intent || question.value.trim())) return;
  const asked = question.value;
  Object.assign(box, { textContent: "", hidden: false });
  const quoted = (quote) => Object.assign(document.createElement("small"), { textContent: `“${quote}”\n` });
  const hear = ({ piece = "", quotes = [] }) => box.append(...quotes.map(quoted), piece);
  const isDone = await stream("/meeting/ask", { intent, question: asked }, hear);
  if (isDone && question.value === asked) question.value = "";
  await showCall();
  box.hidden = true;
}

on("submit", "#ask-assistant", (form, event) => {
  event.preventDefault();
  ask(form, "");
});
on("click", "[data-intent]", ({ form, dataset }) => ask(form, dataset.intent));
on("click", "[data-research]", async ({ form }) => {
  const { question } = form.elements;
  if (!question.value.trim()) return question.focus();
  if (await post("/meeting/research", { question: question.value })) question.value = "";
});

// Picture-in-picture is the one way in which a page stays on top of other programs.
on("click", "[data-window]", async ({ dataset }) => {
  const above = await window.documentPictureInPicture?.requestWindow(SIZE).catch(() => null);
  if (!above) return open("/meeting/window", "assistant", `popup,width=${SIZE.width},height=${SIZE.height}`);
  const frame = Object.assign(above.document.createElement("iframe"), { src: `${location.origin}/meeting/window`, title: dataset.window });
  Object.assign(frame.style, { position: "fixed", inset: 0, width: "100%", height: "100%", border: 0 });
  above.document.body.append(frame);
});
