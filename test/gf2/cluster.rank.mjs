/** Each rank solves with its part of a matrix, and checks the vectors that they make together. */
import assert from "node:assert/strict";
import process from "node:process";
import { bitMatrix, nullSpace, sieveLikeMatrix, solveBitSystem } from "manycore";
import { joinCluster } from "manycore/cluster";

const cluster = joinCluster();
const { rank, size } = cluster;
// With no folder for checkpoints, only the first case runs.
const [device, checkpoint] = process.argv.slice(2);

function rowsOf(options) {
  const rows = Array.from({ length: options.rows }, () => []);
  sieveLikeMatrix(options).forEachEntry((row, column) => rows[row].push(column));
  return rows;
}

/** Uneven runs of rows, with none for rank 1. */
function partOf(rows, columns) {
  const startOf = (i) => Math.round(rows.length * ((i === 2 && size > 2 ? 1 : i) / size) ** 2);
  const first = startOf(rank);
  return { first, part: bitMatrix(rows.slice(first, startOf(rank + 1)), columns) };
}

const sumOf = (rows, chosen) => {
  const ones = new Set();
  for (const column of chosen.flatMap((row) => rows[row]))
    if (!ones.delete(column)) ones.add(column);
  return [...ones].sort((a, b) => a - b);
};

/** The indices that the ranks hold between them. */
function joined(indices, first, length) {
  const mine = new Uint8Array(length);
  for (const index of indices) mine[first + index] = 1;
  return [...cluster.allGather(mine)].flatMap((bit, i) => (bit === 1 ? [i % length] : []));
}

async function check(rows, columns, options = {}) {
  const { first, part } = partOf(rows, columns);
  const basis = await nullSpace(part, { side: "left", cluster, device, ...options });
  if (rank === 0) {
    const alone = await nullSpace(bitMatrix(rows, columns), { side: "left" });
    assert.deepEqual([basis.count, basis.exhausted], [alone.count, alone.exhausted]);
  }
  for (const k of [0, basis.count - 1]) {
    const vector = joined(basis.vector(k), first, rows.length);
    assert.ok(vector.length > 0);
    assert.deepEqual(sumOf(rows, vector), []);
  }
}

const rows = rowsOf({ rows: 2500, weight: 25 });
await check(rows, 2300);
if (checkpoint !== undefined) {
  await check([[], ...rowsOf({ rows: 90, weight: 6 }), []], 72);
  await check([[], ...rowsOf({ rows: 1200, columns: 1500, weight: 25 }), []], 1500);

  const { first, part } = partOf(rows, 2300);
  const b = sumOf(rows, [1, 700, 2400]);
  const x = await solveBitSystem(part, b, { side: "left", cluster });
  assert.deepEqual(sumOf(rows, joined(x, first, rows.length)), b);

  // One process starts, the cluster goes on in as many sequences as it can, and one grid finishes.
  const stopIn = (stage, fraction) => ({
    side: "left",
    checkpoint,
    checkpointEvery: 0,
    onProgress: (now) => assert.ok(now.stage !== stage || now.fraction < fraction, "stop"),
  });
  if (rank === 0)
    await assert.rejects(nullSpace(bitMatrix(rows, 2300), stopIn("krylov", 0.3)), /stop/);
  const notices = [];
  const onNotice = (text) => notices.push(text.replace(/\d+/, "N"));
  const sequences = size % 2 === 0 ? 2 : 1;
  await assert.rejects(
    nullSpace(part, { ...stopIn("mksol", 0.3), cluster, sequences, onNotice }),
    /stop/,
  );
  await check(rows, 2300, { checkpoint, onNotice });
  const resumed = ["krylov", "mksol"].map(
    (stage) => `resuming from a checkpoint at step N of ${stage}`,
  );
  assert.deepEqual(notices, resumed);
}
