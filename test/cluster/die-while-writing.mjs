// Loaded before the command: rank 1 is killed as it starts to write its part of the output.
import { joinCluster } from "manycore/cluster";
import { OpenFile } from "../../dist/io/files.js";

if (joinCluster().rank === 1) OpenFile.prototype.write = () => process.kill(process.pid, "SIGKILL");
