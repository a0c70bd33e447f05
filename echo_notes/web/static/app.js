import "./actions.js";
import "./keys.js";
import "./player.js";
import "./transcript.js";
import "./uploads.js";
import { start } from "./page.js";

start();
