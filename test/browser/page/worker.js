/* global postMessage, reportError */
import { solveAll } from "./solvers.js";

solveAll().then(postMessage, reportError);
