import { ArgumentError } from "../array/errors.ts";
import type { CheckpointStore } from "./checkpoints.ts";

/** Stands in for Node's checkpoint folders where there is no file system. */
export function checkpointFolder(path: string): CheckpointStore {
  const remedy = "expected an object with load, save and clear";
  throw new ArgumentError(`checkpoint is the folder "${path}", which needs Node; ${remedy}`);
}
