// Download, print and copy: the minutes or the transcript as a document.
import { $, on, toast } from "./page.js";

function queryOf(form, more) {
  return new URLSearchParams({ ...Object.fromEntries(new FormData(form)), ...more });
}

async function fetched(form, more) {
  const response = await fetch(`${form.action}?${queryOf(form, more)}`).catch(() => null);
  if (!response?.ok) throw new Error(response ? (await response.json()).error : document.body.dataset.offline);
  const notices = decodeURIComponent(response.headers.get("X-Notices") ?? "");
  if (notices) toast(notices, "lasting");
  return response;
}

const ways = {
  async download(form, { format, clips }) {
    const response = await fetched(form, { format, clips: clips !== undefined });
    const name = decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]);
    const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(await response.blob()), download: name });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  },

  // Safari allows the clipboard only during the click, so it is given promises.
  async copy(form) {
    const blob = async (format, type) => new Blob([await (await fetched(form, { format })).text()], { type });
    await navigator.clipboard.write([new ClipboardItem({ "text/html": blob("html", "text/html"), "text/plain": blob("txt", "text/plain") })]);
    toast(form.dataset.copied);
  },

  async print(form) {
    $("#printed")?.remove();
    const frame = Object.assign(document.createElement("iframe"), { id: "printed", src: `/recording/print?${queryOf(form)}` });
    frame.onload = () => frame.contentWindow.print();
    document.body.append(frame);
  },
};

on("click", "button[data-send]", async ({ form, dataset }) => {
  form.ariaBusy = "true";
  await ways[dataset.send](form, dataset).catch((error) => toast(error.message, "error"));
  form.ariaBusy = null;
});
