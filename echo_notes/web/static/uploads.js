// Files that are dropped on any page, or chosen in the library, go up one after another.
import { $, on, redraw, showActivity, toast } from "./page.js";

let queue = Promise.resolve();

function send(file, bar) {
  const request = new XMLHttpRequest(); // fetch tells nothing of an upload's progress
  const query = new URLSearchParams({ name: file.name, modified_s: Math.max(0, file.lastModified / 1000) });
  request.open("POST", `/upload?${query}`);
  request.responseType = "json";
  request.upload.onprogress = ({ loaded, total }) => Object.assign(bar, { max: total, value: loaded });
  request.send(file);
  return new Promise((resolve) => (request.onloadend = () => resolve(request.response)));
}

function upload(file) {
  const { limit, tooLarge } = $("#files")?.dataset ?? {};
  if (file.size > Number(limit)) return toast(`${file.name}: ${tooLarge}`, "error");
  const [row, text, bar] = ["div", "div", "progress"].map((tag) => document.createElement(tag));
  text.append((bar.ariaLabel = `${$("#uploads").dataset.sending} ${file.name}`), bar);
  row.className = "job";
  row.dataset.dirty = "";
  row.append(text);
  $("#uploads").append(row);
  queue = queue.then(async () => {
    const result = await send(file, bar);
    if (!result || result.error) toast(result?.error ?? `${file.name}: ${document.body.dataset.offline}`, "error");
    await showActivity();
    row.remove();
    if ($("#files") && !$("#uploads").children.length) await redraw();
  }).catch(() => row.remove());
}

const hasFiles = (event) => $("#uploads") && event.dataTransfer.types.includes("Files");

on("change", "#files", (input) => {
  [...input.files].forEach(upload);
  input.value = "";
});
addEventListener("dragover", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  document.body.classList.add("dragging");
});
addEventListener("dragleave", () => document.body.classList.remove("dragging"));
addEventListener("drop", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  document.body.classList.remove("dragging");
  [...event.dataTransfer.files].forEach(upload);
});
