// The one player. Anything with `data-audio` and `data-at` plays that second.
import { $, on, toast } from "./page.js";

const [bar, position, speed] = ["#player", "#position", "#speed"].map((id) => $(id));
export const audio = $("audio", bar);
const STEP_S = 5, MARGIN_S = 0.15;
let source, stopsAt, wantedAt = 0, wantsToPlay = false;

export const isLoaded = (path) => path === source;

export function load(path, converts = false) {
  if (path === source && !converts && !audio.error) return;
  source = path;
  audio.src = `/audio?${new URLSearchParams({ path, convert: converts })}`;
  bar.hidden = false;
}

export function seek(second) {
  stopsAt = null;
  audio.currentTime = wantedAt = Math.max(0, second);
  show();
}

export function play(path, second, until) {
  load(path);
  seek(until ? second - MARGIN_S : second);
  stopsAt = until ? Number(until) + MARGIN_S : null;
  resume();
}

function resume() {
  wantsToPlay = true;
  audio.play().catch(() => {}); // a failure is told by the error event
}

function changeSpeed(by) {
  speed.selectedIndex = Math.min(speed.length - 1, Math.max(0, speed.selectedIndex + by));
  audio.defaultPlaybackRate = audio.playbackRate = Number(speed.value);
}

export const commands = {
  toggle: () => (audio.paused ? resume() : audio.pause()),
  back: () => seek(audio.currentTime - STEP_S),
  forward: () => seek(audio.currentTime + STEP_S),
  slower: () => changeSpeed(-1),
  faster: () => changeSpeed(1),
};

function clock(seconds) {
  const text = new Date((seconds || 0) * 1000).toISOString();
  return text.slice(seconds >= 3600 ? 11 : 14, 19);
}

function show() {
  const length = Number.isFinite(audio.duration) ? audio.duration : 0;
  bar.classList.toggle("playing", !audio.paused);
  Object.assign(position, { max: length, value: audio.currentTime, ariaValueText: clock(audio.currentTime) });
  $("#elapsed").textContent = clock(audio.currentTime);
  $("#length").textContent = clock(length);
  if (stopsAt && audio.currentTime >= stopsAt) {
    stopsAt = null;
    audio.pause();
  }
  document.dispatchEvent(new Event("played"));
}

for (const type of ["timeupdate", "durationchange", "play", "pause"]) audio.addEventListener(type, show);
setInterval(() => audio.paused || show(), 50); // timeupdate is too slow for short words
audio.addEventListener("error", async () => {
  if (audio.src.endsWith("convert=false")) {
    load(source, true);
    audio.currentTime = wantedAt;
    return wantsToPlay && resume();
  }
  const result = await fetch(audio.src, { headers: { Range: "bytes=0-0" } }).then((own) => own.json()).catch(() => ({}));
  toast(result.error ?? bar.dataset.failed, "error");
});
position.addEventListener("input", () => seek(Number(position.value)));
speed.addEventListener("change", () => changeSpeed(0));
on("click", "[data-player]", (button) => commands[button.dataset.player]());
on("click", "[data-audio][data-at]", (element, event) => {
  if (event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  if (event.detail) element.blur(); // so that the space bar pauses, and does not click again
  play(element.dataset.audio, Number(element.dataset.at), element.dataset.until);
});
