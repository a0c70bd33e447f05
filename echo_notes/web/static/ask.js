// Ask: the answer is shown as it grows. The browser's history keeps it, for the way back.
import { valuesOf } from "./actions.js";
import { $, on, patch } from "./page.js";
import { stream } from "./stream.js";

let asking;

async function ask(form) {
  if (!form.reportValidity()) return;
  asking?.abort();
  const { signal } = (asking = new AbortController());
  const { q, until } = valuesOf(form);
  const address = `?${new URLSearchParams({ q, ask: 1, ...(until && { until }) })}`;
  history.replaceState(null, "", address);
  let answer;
  const show = ({ html }) => patch($("#results"), (answer = html));
  if (await stream("/search/ask", { q, until }, show, signal)) history.replaceState({ answer }, "", address);
  else if (!signal.aborted) $("#results [role=status]")?.remove();
}

on("click", "#ask", ({ form }) => ask(form));
on("submit", "form:has(#ask)", () => asking?.abort());
document.addEventListener("drawn", () => {
  const button = $("#ask[data-at-once]");
  const isBack = performance.getEntriesByType("navigation")[0]?.type === "back_forward";
  if (button && isBack && history.state?.answer) patch($("#results"), history.state.answer);
  else if (button) ask(button.form);
});
