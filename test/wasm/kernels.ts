/** Small kernels that show how the runtime behaves. Other processes import them too. */
import { launch, Program, slot } from "../../src/device/index.ts";
import { buffer, defineKernel, defineRoutine, i32, index, u32 } from "../../src/kernel/index.ts";

export const addOne = defineRoutine(
  { name: "add_one", parameters: { counter: buffer(u32) } },
  (k, { counter }) => counter.store(0, counter.load(0).add(1)),
);

/** Each group counts its own runs, by way of local memory. */
export const tally = defineKernel(
  { name: "tally", parameters: { counts: buffer(u32) } },
  (k, { counts }) => {
    const mine = k.local(u32, 1);
    mine.store(0, k.group.to(u32));
    k.call(0, addOne.parameters, { counter: counts.at(mine.load(0)) });
  },
);

/**
 * Group g raises flag g and polls the other flag; word 2 + g says whether it rose in time. Both do
 * only if two threads run the groups at once. A group then divides by word 4 + g.
 */
const rendezvous = defineKernel(
  { name: "rendezvous", parameters: { words: buffer(i32), polls: index } },
  (k, { words, polls }) => {
    words.atomicXor(k.group, 1);
    k.loop(0, polls, () => {
      k.when(words.atomicXor(k.group.xor(1), 0).eq(1), () => {
        words.store(k.group.add(2), k.constant(i32, 1).div(words.load(k.group.add(4))));
        k.break();
      });
    });
  },
);

export function rendezvousOn(device, polls = 2 ** 30) {
  const words = slot("update");
  const meeting = launch(rendezvous, { groups: 2, threads: 2 }, { words, polls });
  return new Program(device, [words], [meeting]);
}

export const rendezvousWords = (divisors = [1, 1]) => Int32Array.of(0, 0, 0, 0, ...divisors);

export const haveMet = (words) => words[2] === 1 && words[3] === 1;

/** Work that takes as long as `groups` is large. */
const busy = defineKernel({ name: "busy", parameters: { out: buffer(u32) } }, (k, { out }) => {
  const state = k.variable(u32, k.group.to(u32));
  k.loop(0, 100_000, () => state.update((x) => x.mul(1664525).add(x.shr(7)).add(1)));
  out.atomicXor(0, state.get());
});

export function busyOn(device, groups) {
  const out = slot("update");
  return new Program(device, [out], [launch(busy, { groups, threads: 2 }, { out })]);
}
