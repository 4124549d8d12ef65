/** The ranks find the generator of a sequence long enough to be halved, and so does one process. */
import assert from "node:assert/strict";
import { joinCluster } from "../../src/cluster/index.ts";
import { getDevice } from "../../src/device/index.ts";
import { findGenerator } from "../../src/gf2/lingen/generator.ts";
import { Random } from "../../src/gf2/random.ts";
import { Ranks } from "../../src/gf2/ranks/ranks.ts";
import { Workspace } from "../../src/gf2/workspace.ts";

const [m, n, length] = [128, 128, 780];

function generatorOn(ranks: Ranks): Promise<Uint32Array> {
  return new Workspace(getDevice(), 1).scoped(async (workspace) => {
    const count = ranks.isRoot ? length : 0;
    const terms = new Random(3).words((count * m * n) / 32);
    const sequence = await workspace.blockOf(terms, m, n / 64, count);
    return workspace.read(await findGenerator(workspace, sequence, () => {}, ranks));
  });
}

const ranks = new Ranks(joinCluster());
const shared = await generatorOn(ranks);
assert.deepEqual(shared, ranks.isRoot ? await generatorOn(new Ranks()) : new Uint32Array(0));
