// The recording's page: follows the voice word by word, and opens the editors of a turn.
import { post } from "./actions.js";
import { $, $$, on, redraw } from "./page.js";
import { audio, isLoaded, load, play, seek } from "./player.js";

const EARLY_S = 0.03;
let turns = [], current, spoken, isFirstDrawing = true;
const sound = () => $("#transcript")?.dataset.sound;
const reached = (second) => (element) => element.dataset.start <= second + EARLY_S;

/** A word gets an element only once its turn is in sight: five hours have 45,000. */
function split(paragraph) {
  const { words } = paragraph.dataset;
  if (!words) return;
  delete paragraph.dataset.words;
  const letters = [...paragraph.textContent];
  paragraph.replaceChildren(...words.split(" ").flatMap((word) => {
    const [length, start] = word.split(":");
    const text = letters.splice(0, length).join("");
    const element = Object.assign(document.createElement("span"), { textContent: text.trimStart() });
    element.dataset.start = start;
    return [text.slice(0, text.length - element.textContent.length), element];
  }));
}

const inSight = new IntersectionObserver(
  (entries) => entries.forEach(({ target, isIntersecting }) => isIntersecting && split($("p", target))),
  { rootMargin: "300px" },
);

function isVisible(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > 0 && top < innerHeight - 70;
}

function mark(second, reveals = false) {
  const turn = turns.findLast(reached(second));
  if (turn !== current) {
    // It scrolls along only for someone who was reading along.
    reveals ||= Boolean(current && isVisible(current) && !audio.paused);
    current?.classList.remove("current");
    (current = turn)?.classList.add("current");
  }
  if (turn && reveals) turn.scrollIntoView({ block: isVisible(turn) ? "nearest" : "center" });
  if (turn) split($("p", turn));
  const word = turn && second <= Number(turn.dataset.end) + 0.5 && $$("span", turn).findLast(reached(second));
  if (word !== spoken) {
    if (spoken) spoken.className = "";
    if ((spoken = word)) spoken.className = "spoken";
  }
  const lane = $(".lane");
  if (lane) $(".voices").style.setProperty("--played", `${Math.min(100, (100 * second) / lane.dataset.length)}%`);
}

function goTo(second) {
  if (sound()) play(sound(), second);
  mark(second, true);
}

function edit(kind, turn) {
  const dialog = $(`#edit-${kind}`), fields = $("form", dialog).elements;
  fields.turn.value = turn.dataset.turn;
  fields.was.value = kind === "text" ? $("p", turn).textContent : $(".name", turn).dataset.name;
  fields.text.value = kind === "text" ? fields.was.value : "";
  Object.assign($("[data-at]", dialog)?.dataset ?? {}, { at: turn.dataset.start, until: turn.dataset.end });
  audio.pause();
  dialog.showModal();
}

document.addEventListener("drawn", () => {
  inSight.disconnect();
  turns = $$(".turn");
  if (!turns.length) return;
  if (sound()) turns.forEach((turn) => inSight.observe(turn));
  const asked = Number(new URLSearchParams(location.search).get("t") ?? NaN);
  if (isFirstDrawing && sound()) load(sound());
  if (isFirstDrawing && asked >= 0) {
    if (sound()) seek(asked);
    mark(asked, true);
  } else if (sound()) mark(audio.currentTime);
  isFirstDrawing = false;
});
document.addEventListener("played", () => sound() && isLoaded(sound()) && mark(audio.currentTime));

on("click", "[data-sound] .turn span", (word) => getSelection().isCollapsed && play(sound(), Number(word.dataset.start)));
on("click", ".turn .time", (button) => {
  button.blur();
  goTo(Number(button.closest(".turn").dataset.start));
});
on("click", ".lane", (lane, { clientX }) => {
  const { left, width } = lane.getBoundingClientRect();
  goTo(((clientX - left) / width) * lane.dataset.length);
});
on("click", "#minutes a[data-at]", (citation, event) => {
  event.preventDefault();
  const message = $$(".message").find((own) => own.dataset.message === citation.dataset.cites);
  for (const own of $$(".message")) own.classList.toggle("current", own === message);
  if (message) return message.scrollIntoView({ block: "center" });
  const isBeside = $("#minutes").offsetLeft < $("#transcript").offsetLeft;
  // A citation's time is rounded, so its words begin within a second of where it plays from.
  const turn = turns.find((own) => own.dataset.turn === citation.dataset.cites);
  mark(Math.max(Number(citation.dataset.at) + 0.96, turn?.dataset.start ?? 0), isBeside || !sound());
});
on("click", ".turn [data-edit]", (button) => edit(button.dataset.edit, button.closest(".turn")));
on("click", "[data-choose]", ({ form, dataset }) => {
  form.elements.text.value = dataset.choose;
  form.requestSubmit();
});
on("change", "[data-tick]", async ({ dataset, checked }) => {
  await post("/recording/tick", { path: $("main").dataset.path, line: dataset.tick, ticked: checked });
  redraw();
});
addEventListener("keydown", (event) => {
  const isFree = !(event.ctrlKey || event.metaKey || event.altKey || $("dialog[open], :is(input, select, textarea):focus"));
  if (event.key !== "e" || !isFree || !current?.isConnected) return;
  event.preventDefault();
  edit("text", current);
});
