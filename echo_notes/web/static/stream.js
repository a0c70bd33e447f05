// Reads what `streaming.py` sends.
import { agrees, post } from "./actions.js";
import { toast } from "./page.js";

async function* eventsOf(response, signal) {
  const reader = response.body.pipeThrough(new TextDecoderStream(), { signal }).getReader();
  for (let rest = "", part; !(part = await reader.read()).done; ) {
    const lines = (rest + part.value).split("\n");
    rest = lines.pop();
    yield* lines.map((line) => JSON.parse(line));
  }
}

/** Hands each event to `hear`. True if the work ended well; `signal` stops it. */
export async function stream(address, values, hear, signal, headers = {}) {
  const response = await post(address, values, headers);
  if (!response) return false;
  let last = { error: document.body.dataset.offline };
  try {
    for await (const event of eventsOf(response, signal)) {
      if ("done" in event) last = event;
      else hear(event);
    }
  } catch {
    if (signal?.aborted) return false;
  }
  if (last.question) return (await agrees(last.question)) && stream(address, values, hear, signal, { "X-Consent": "yes" });
  if (last.error) toast(last.error, "error");
  for (const notice of last.notices ?? []) toast(notice, "lasting");
  return Boolean(last.done);
}
