import "./actions.js";
import "./ask.js";
import "./keys.js";
import "./minutes.js";
import "./notes.js";
import "./player.js";
import "./send.js";
import "./transcript.js";
import "./uploads.js";
import { start } from "./page.js";

start();
