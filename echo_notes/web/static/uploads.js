// Files and folders that are dropped on any page, or chosen, go up one after another. They are
// processed once all are there, so that the files of one meeting become one.
import { post } from "./actions.js";
import { $, on, redraw, showActivity, toast } from "./page.js";

const VIDEO = /\.(mp4|mov|mkv)$/i;
let queue = Promise.resolve();

function send({ file, folder }, bar) {
  const request = new XMLHttpRequest(); // fetch tells nothing of an upload's progress
  const query = new URLSearchParams({ name: file.name, folder, holds: true, modified_s: Math.max(0, file.lastModified / 1000) });
  request.open("POST", `/upload?${query}`);
  request.responseType = "json";
  request.upload.onprogress = ({ loaded, total }) => Object.assign(bar, { max: total, value: loaded });
  request.send(file);
  return new Promise((resolve) => (request.onloadend = () => resolve(request.response)));
}

async function sendAll(items, into, text, bar) {
  const { limit, tooLarge } = $("#files")?.dataset ?? {};
  const paths = [], notices = [], errors = [];
  // Audio first: a video with the same sound is then not kept.
  for (const item of items.toSorted((a, b) => VIDEO.test(a.file.name) - VIDEO.test(b.file.name))) {
    const { name, size } = item.file;
    text.firstChild.data = bar.ariaLabel = `${$("#uploads").dataset.sending} ${name}`;
    const result = size > Number(limit) ? { error: `${name}: ${tooLarge}` } : await send(item, bar);
    if (result?.path) paths.push(result.path);
    if (!result || result.error) errors.push(result?.error ?? `${name}: ${document.body.dataset.offline}`);
    notices.push(...(result?.notices ?? []));
  }
  const result = paths.length && (await (await post("/uploaded", { paths, into }))?.json());
  notices.push(...(result?.notices ?? []));
  // What a folder holds besides its meeting is no error.
  if (paths.length && items[0].folder) notices.push(...errors.splice(0));
  if (notices.length) toast(notices.join("\n"), "lasting");
  if (errors.length) toast(errors.join("\n"), "error");
}

function upload(items, into = "") {
  const shown = items.filter(({ file }) => !file.name.startsWith(".") || file.name.endsWith(".icloud"));
  if (!shown.length) return;
  const [row, text, bar] = ["div", "div", "progress"].map((tag) => document.createElement(tag));
  text.append(`${$("#uploads").dataset.sending} ${shown[0].file.name}`, bar);
  row.className = "job";
  row.dataset.dirty = "";
  row.append(text);
  $("#uploads").append(row);
  queue = queue.then(async () => {
    await sendAll(shown, into, text, bar);
    await showActivity();
    row.remove();
    if ($("#files") && !$("#uploads").children.length) await redraw();
  }).catch(() => row.remove());
}

async function itemsIn(entry, folder = "") {
  if (entry.isFile) return [{ file: await new Promise((resolve, reject) => entry.file(resolve, reject)), folder }];
  const reader = entry.createReader(), items = [];
  for (let some; (some = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length; ) {
    for (const inner of some) items.push(...(await itemsIn(inner, entry.name)));
  }
  return items;
}

const hasFiles = (event) => $("#uploads") && event.dataTransfer.types.includes("Files");

on("change", "[data-upload]", (input) => {
  upload([...input.files].map((file) => ({ file, folder: file.webkitRelativePath.split("/").at(-2) ?? "" })), input.dataset.into);
  input.value = "";
});

addEventListener("dragover", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  document.body.classList.add("dragging");
});
addEventListener("dragleave", () => document.body.classList.remove("dragging"));
addEventListener("drop", async (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  document.body.classList.remove("dragging");
  const dropped = [...event.dataTransfer.items].filter((item) => item.kind === "file").map((item) => {
    const entry = item.webkitGetAsEntry();
    return entry?.isDirectory ? itemsIn(entry) : [{ file: item.getAsFile(), folder: "" }];
  });
  upload((await Promise.all(dropped)).flat());
});
