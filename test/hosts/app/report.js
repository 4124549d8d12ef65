/* global console */
import { survey } from "./survey.js";

// CommonJS has no top-level `await`.
void survey().then((answers) => console.log(JSON.stringify(answers)));
