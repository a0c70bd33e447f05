// The editor of a line of the minutes, which also makes a line out of selected speech.
import { $, $$, on } from "./page.js";

function edit(line) {
  const dialog = $("#edit-line");
  for (const name of ["id", "section", "text", "owner", "due", "quote", "turn"]) {
    for (const field of $$(`[name=${name}]`, dialog)) field.value = line[name] ?? "";
  }
  $("[data-for=actions]", dialog).hidden = line.kind !== "actions" && !line.owner && !line.due;
  $("[data-for=existing]", dialog).hidden = !line.id;
  dialog.showModal();
}

/** The selected words, and those of them that are in the first turn, which are cited. */
function selected() {
  const selection = getSelection();
  if (selection.isCollapsed) return null;
  const range = selection.getRangeAt(0);
  const parts = $$(".turn").filter((turn) => range.intersectsNode($("p", turn))).map((turn) => {
    const own = document.createRange();
    own.selectNodeContents($("p", turn));
    if (range.compareBoundaryPoints(Range.START_TO_START, own) > 0) own.setStart(range.startContainer, range.startOffset);
    if (range.compareBoundaryPoints(Range.END_TO_END, own) < 0) own.setEnd(range.endContainer, range.endOffset);
    return { turn, text: own.toString().trim() };
  }).filter((part) => part.text);
  if (!parts.length) return null;
  const [{ turn, text }] = parts;
  return { turn: turn.dataset.turn, quote: text, speaker: $(".name", turn).dataset.name, text: parts.map((part) => part.text).join(" ") };
}

let speech;

document.addEventListener("selectionchange", () => {
  const bar = $("#selection");
  if (bar) bar.hidden = !(speech = selected());
});

on("pointerdown", "#selection", (bar, event) => event.preventDefault()); // keeps the selection
on("click", "[data-line]", ({ dataset }) => edit(JSON.parse(dataset.line)));
on("click", "[data-make]", ({ dataset }) => {
  const line = { ...JSON.parse(dataset.make), ...speech };
  edit({ ...line, owner: line.kind === "actions" ? line.speaker : "" });
});
