/** A program that shows two threads at work in both kinds of call, and then has nothing to do. */
import { getDevice, runJobAsync } from "../../src/device/index.ts";
import { haveMet, rendezvousOn, rendezvousWords } from "./kernels.ts";

const program = rendezvousOn(getDevice("wasm"));
const [first, second] = [rendezvousWords(), rendezvousWords()];
program.run([first]);
await runJobAsync(program.device, program.job([second]));
console.log(`${haveMet(first)} ${haveMet(second)}`);
