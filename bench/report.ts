import type { Missing } from "./case.ts";
import type { Measurement } from "./measure.ts";

export interface Row extends Measurement {
  readonly name: string;
  readonly group?: string;
  readonly threads: number;
  readonly ranks?: number;
  readonly missing: readonly Missing[];
  /** The least traffic that the work needs, over what a copy moves in our time. */
  readonly bandwidthShare?: number;
}

export function formatRow({ name, threads, ours, peers, speedUp, ...row }: Row): string {
  const sides = [ours, ...peers].map(
    (side) => `${side.name} ${formatTime(side.seconds)} (error ${side.error.toPrecision(2)})`,
  );
  const ratio =
    speedUp === undefined
      ? "no peer"
      : `${speedUp.median.toFixed(2)}× [${speedUp.least.toFixed(2)}, ${speedUp.most.toFixed(2)}]`;
  const share = row.bandwidthShare;
  const bandwidth = share === undefined ? [] : [`${Math.round(100 * share)}% of bandwidth`];
  const missing = row.missing.map((peer) => `${peer.name} missing`);
  const workers = row.ranks ? `${row.ranks} ranks` : `${threads} thread${threads === 1 ? "" : "s"}`;
  const title = `${name}, ${workers}`;
  return `${title.padEnd(56)} ${ratio.padEnd(22)} ${[...sides, ...bandwidth, ...missing].join("; ")}`;
}

/** Below this, a call's time is mostly the cost of making it. */
const trivialSeconds = 20e-6;

/** For each group: the geometric mean of its speed-ups, the worst of them, and its real losses. */
export function formatGroups(rows: readonly Row[]): string[] {
  const groups = new Set(rows.flatMap(({ group, speedUp }) => (speedUp && group) ?? []));
  return [...groups].map((group) => {
    const members = rows.filter((row) => row.group === group && row.speedUp !== undefined);
    const ratios = members.map((row) => row.speedUp!.median);
    const mean = Math.exp(ratios.reduce((sum, ratio) => sum + Math.log(ratio), 0) / ratios.length);
    const worst = Math.min(...ratios).toFixed(2);
    const weighty = members.filter(({ peers }) => peers.every((p) => p.seconds > trivialSeconds));
    const lost = weighty.filter((row) => row.speedUp!.median < 1).length;
    const losses = `${lost} lost of the ${weighty.length} that take the peer over 20 µs`;
    return `${group}: geometric mean ${mean.toFixed(2)}× of ${ratios.length}, worst ${worst}×; ${losses}`;
  });
}

function formatTime(seconds: number): string {
  const [scale, unit] = seconds < 1e-3 ? [1e6, "µs"] : seconds < 1 ? [1e3, "ms"] : [1, "s"];
  return `${Number((seconds * scale).toPrecision(3))} ${unit}`;
}
