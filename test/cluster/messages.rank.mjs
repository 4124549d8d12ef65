import assert from "node:assert/strict";
import { joinCluster } from "manycore/cluster";

const environment = { ...process.env };
const cluster = joinCluster();
assert.deepEqual({ ...process.env }, environment);
const { rank, size } = cluster;
const everyRank = [...Array(size).keys()];

assert.deepEqual([...cluster.allGather(Float64Array.of(rank))], everyRank);
assert.equal(cluster.allGather(new Uint32Array(0)).length, 0);

const word = Uint32Array.of(rank + 40);
cluster.broadcast(word, size - 1);
assert.equal(word[0], size + 39);

// Two messages round a ring, to see that they keep their order.
const length = Number(process.argv[2] ?? 100_000);
const [next, previous] = [(rank + 1) % size, (rank + size - 1) % size];
const marked = (array, mark) => array.fill(mark, 0, 1).fill(mark + 0.5, -1);
const [long, short] = [new Float64Array(length), new Float64Array(2)];
const transfers = [
  cluster.send(next, marked(new Float64Array(length), rank)),
  cluster.send(next, Float64Array.of(rank, -1)),
  cluster.receive(previous, long),
  cluster.receive(previous, short),
];
for (const transfer of transfers) transfer.wait();
assert.ok(transfers.every((transfer) => transfer.test()));
assert.deepEqual([long[0], long.at(-1), ...short], [previous, previous + 0.5, previous, -1]);

const half = cluster.split(rank % 2);
const sameParity = everyRank.filter((other) => other % 2 === rank % 2);
assert.deepEqual([...half.allGather(Int32Array.of(rank))], sameParity);
half.free();
assert.throws(() => half.barrier(), /has been freed/);
assert.throws(() => cluster.send(next, [1, 2]), /expected a typed array/);

const host = cluster.splitByHost();
assert.deepEqual([host.rank, host.size], [rank, size]);

cluster.barrier();
if (rank === 0) console.log(`${size} ranks agree`);
