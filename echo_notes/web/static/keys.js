// Single keys, wherever nothing is being typed.
import { $, $$ } from "./page.js";
import { commands } from "./player.js";

const OF_PLAYER = { " ": "toggle", k: "toggle", arrowleft: "back", j: "back", arrowright: "forward", l: "forward", "-": "slower", "+": "faster", "=": "faster" };

addEventListener("keydown", (event) => {
  const { target } = event, key = event.key?.toLowerCase();
  const isTyping = target.matches("textarea, select, input:not([type=range], [type=checkbox])");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey || $("dialog[open]")) return;
  const button = $$("[data-key]").find((own) => own.dataset.key === key);
  if (button) {
    event.preventDefault();
    // A key that is held, or pressed early, must not decide a candidate that nobody has seen.
    if (!event.repeat && !$("form[aria-busy]")) button.click();
  } else if (key in OF_PLAYER && !$("#player").hidden) {
    if (key === " " && target.matches("button, summary, [type=checkbox]")) return;
    event.preventDefault();
    commands[OF_PLAYER[key]]();
  }
});
