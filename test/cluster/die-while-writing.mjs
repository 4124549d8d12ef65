// Loaded before the command: rank 1 is killed as it starts to write its part of the output.
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { joinCluster } from "manycore/cluster";

const { writeSync } = fs;
const isOutput = (descriptor) =>
  fs.readlinkSync(`/proc/self/fd/${descriptor}`).endsWith(".partial");

if (joinCluster().rank === 1) {
  fs.writeSync = (descriptor, ...rest) =>
    isOutput(descriptor) ? process.kill(process.pid, "SIGKILL") : writeSync(descriptor, ...rest);
  syncBuiltinESMExports();
}
