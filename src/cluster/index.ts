/**
 * MPI. Node only.
 *
 * @module manycore/cluster
 */
export { slabOf, type Box } from "../array/box.ts";
export type { Communicator, Transfer } from "../array/communicator.ts";
export { ClusterError } from "../array/errors.ts";
export { joinCluster } from "./join.ts";
