/** Solves the matrix of long-runs.test.ts, and is killed when a stage is half done. */
import process from "node:process";
import { nullSpace, sieveLikeMatrix } from "manycore";

const [checkpoint, stage] = process.argv.slice(2);
await nullSpace(sieveLikeMatrix({ rows: 9000, weight: 30 }), {
  checkpoint,
  checkpointEvery: 0,
  onProgress(now) {
    if (now.stage === stage && now.fraction >= 0.5) process.kill(process.pid, "SIGKILL");
  },
});
