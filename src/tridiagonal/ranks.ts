/**
 * Systems whose rows are split over ranks, which form the top of the merge tree. Each rank reduces
 * its rows to one pair for each system; every rank gathers all pairs and solves that small tree,
 * so one exchange of twelve numbers for each system and rank is all that crosses the network.
 */
import { product, tabulate } from "../array/arithmetic.ts";
import type { Communicator } from "../array/communicator.ts";
import { arrayClassOf, bytesOf, dtypes, partsOf } from "../array/dtype.ts";
import { ArgumentError } from "../array/errors.ts";
import { copyLaunch, offsetBy, Program, slot, withArena } from "../device/index.ts";
import type { Device, Job, Memory, Slot, StridedPlace } from "../device/index.ts";
import { explain, isSuspect, TridiagonalError, type Failure, type Solve } from "./failure.ts";
import { finding, findingCount } from "./math/findings.ts";
import { endNames } from "./math/pairs.ts";
import { places, slots, systemsOfSolve } from "./plan.ts";
import { withinReach } from "./reach.ts";
import { ringLaunches } from "./rings.ts";
import { nodeBytes, scheduleFor, treesOf } from "./schedule.ts";
import { countOf, type Places, type Systems } from "./systems.ts";
import { nodeFields, treeLaunches } from "./tree.ts";

/** Whether this rank's first and last rows have neighbours. */
export function joinsOf({ rank, size }: Communicator, periodic: boolean): Systems["joins"] {
  return { before: periodic || rank > 0, after: periodic || rank < size - 1 };
}

/** The programs before and after the exchange. Every rank of `holders` has at least one row. */
export class RankPlan {
  readonly #reduce: Program;
  readonly #expand: Program;
  readonly #nodeBytes: number;

  /** `slots` are those among `places`, in the order in which `job` is given their memory. */
  constructor(
    private readonly device: Device,
    private readonly systems: Systems,
    { places, slots }: { places: Places; slots: readonly Slot[] },
    { holders, periodic, threads }: { holders: Communicator; periodic: boolean; threads: number },
  ) {
    const { target } = device;
    const { dtype } = systems;
    const [nodes, tops] = [slot("update"), slot("update")];
    const schedule = scheduleFor(target, systems, places, threads);
    const own = treesOf(systems, schedule.blocks, nodes, places.findings);
    const count = own.systems;
    const shared = {
      ...own,
      nodes: tops,
      systemStep: 1,
      count: holders.size,
      nodeStep: count,
      isRing: periodic,
    };
    const ownTops = { start: nodes, dtype, stride: [schedule.blocks * nodeFields, 1] };
    const topsOf = (rank: number): StridedPlace => {
      const start = offsetBy(tops, rank * count * nodeFields * bytesOf(dtype));
      return { start, dtype, stride: [nodeFields, 1] };
    };
    this.#nodeBytes = nodeBytes(systems, schedule.blocks);
    this.#reduce = new Program(
      device,
      [...slots, nodes, tops],
      [
        ...schedule.reduce(nodes),
        ...treeLaunches(target, own, ["climb"], threads),
        copyLaunch(target, [count, nodeFields], ownTops, topsOf(0)),
      ],
    );
    this.#expand = new Program(
      device,
      [...slots, nodes, tops],
      [
        ...treeLaunches(target, shared, ["climb", "solve", "descend"], threads),
        copyLaunch(target, [count, endNames.length], topsOf(holders.rank), ownTops),
        ...treeLaunches(target, own, ["descend"], threads),
        ...schedule.expand(nodes),
      ],
    );
  }

  job(bindings: readonly Memory[], holders: Communicator): Job {
    const { dtype, batch } = this.systems;
    const [reduce, expand, bytes] = [this.#reduce, this.#expand, this.#nodeBytes];
    return withArena(this.device, function* (arena) {
      const nodes = arena.borrow(bytes);
      const tops = new (arrayClassOf(dtype))(countOf(batch) * nodeFields * partsOf(dtype));
      yield* reduce.job([...bindings, nodes, tops]);
      yield* expand.job([...bindings, nodes, holders.allGather(tops)]);
    });
  }
}

/** Solves this rank's rows. If a system fails, every rank throws the same error. */
export function* solveOverRanks(
  device: Device,
  solve: Solve,
  threads: number,
  cluster: Communicator,
): Job {
  const rowCounts = checkAgreement(solve, cluster);
  if (product(solve.rhs.shape.with(solve.axis, 1)) === 0) return;
  const hasRows = rowCounts[cluster.rank] > 0;
  const holders = rowCounts.includes(0) ? cluster.split(Number(hasRows)) : cluster;
  let failure: Failure | undefined;
  try {
    if (hasRows) failure = yield* solveAmong(holders, device, solve, threads);
  } finally {
    if (holders !== cluster) holders.free();
  }
  throwFirst(cluster, failure);
}

function* solveAmong(
  holders: Communicator,
  device: Device,
  solve: Solve,
  threads: number,
): Job<Failure | undefined> {
  const { axis, periodic } = solve;
  const frame = { shape: solve.rhs.shape, axis, joins: joinsOf(holders, periodic) };
  const systems = systemsOfSolve(solve, frame);
  const plan = new RankPlan(device, systems, { places, slots }, { holders, periodic, threads });
  const findings = new Int32Array(findingCount);
  const checks = periodic ? ringLaunches(device.target, systems, places, threads) : [];
  yield* withinReach(device, solve, false, function* (arrays) {
    yield* plan.job([...arrays, findings], holders);
    if (checks.length > 0) yield* new Program(device, slots, checks).job([...arrays, findings]);
  });
  // Kernels see no whole column in so few rows.
  if (systems.rows.length < 3) findings[finding.opensChain] = findings[finding.closesChain] = 1;
  holders.allGather(findings).forEach((word, position) => {
    findings[position % findingCount] |= word;
  });
  return isSuspect(findings) ? explain(solve, frame, findings, holders) : undefined;
}

/** Returns each rank's number of rows, having checked that the ranks agree on all else. */
function checkAgreement({ rhs, axis, periodic }: Solve, cluster: Communicator): number[] {
  const systems = product(rhs.shape.with(axis, 1));
  const mine = Float64Array.of(rhs.shape[axis], systems, dtypes.indexOf(rhs.dtype), +periodic);
  const all = cluster.allGather(mine);
  const rowsOf = (rank: number): number => all[rank * mine.length];
  const describe = (rank: number): string => {
    const [, count, dtype, isRing] = all.subarray(rank * mine.length);
    return `${count} ${isRing === 1 ? "periodic " : ""}systems of ${dtypes[dtype]}`;
  };
  for (let rank = 1; rank < cluster.size; rank++) {
    if (describe(rank) === describe(0)) continue;
    throw new ArgumentError(
      `rank ${rank} has ${describe(rank)}; expected ${describe(0)}, as rank 0 has`,
    );
  }
  return tabulate(cluster.size, rowsOf);
}

/** Throws, on every rank, the failure of the first rank that knows a cause, or else has any. */
function throwFirst(cluster: Communicator, failure: Failure | undefined): void {
  const { system, reason } = failure?.error ?? {};
  const text = new TextEncoder().encode(JSON.stringify({ system, reason }));
  const weight = failure === undefined ? 0 : failure.isCertain ? 2 : 1;
  const all = cluster.allGather(Int32Array.of(weight, text.length));
  const weights = tabulate(cluster.size, (rank) => all[2 * rank]);
  const root = weights.indexOf(Math.max(...weights));
  if (weights[root] === 0) return;
  const chosen = cluster.rank === root ? text : new Uint8Array(all[2 * root + 1]);
  cluster.broadcast(chosen, root);
  const error = JSON.parse(new TextDecoder().decode(chosen)) as TridiagonalError;
  throw new TridiagonalError(error.system, error.reason);
}
