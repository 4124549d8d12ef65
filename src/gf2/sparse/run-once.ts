import type { TypedArray } from "../../array/dtype.ts";
import { launch, Program, slot } from "../../device/index.ts";
import type { LaunchArguments } from "../../device/launch.ts";
import type { Kernel, Signature } from "../../kernel/index.ts";
import { threadsFor, type MachineWithDevice } from "../machine.ts";

interface Arrays {
  readonly read: Record<string, TypedArray>;
  readonly update: Record<string, TypedArray>;
}

/** Runs a kernel over that many of a matrix's `entries`, with some buffers given as host arrays. */
export function runOnce<S extends Signature, A extends Arrays>(
  cpu: MachineWithDevice,
  kernel: Kernel<S>,
  { groups, entries }: { groups: number; entries: number },
  arrays: A,
  others: Omit<LaunchArguments<S>, keyof A["read"] | keyof A["update"]>,
): void {
  const bound = (["read", "update"] as const).flatMap((access) =>
    Object.entries(arrays[access]).map(([name, array]) => ({ name, array, place: slot(access) })),
  );
  const places = Object.fromEntries(bound.map(({ name, place }) => [name, place]));
  const grid = { groups, threads: threadsFor(cpu, entries), balance: "dynamic" as const };
  const once = launch(kernel, grid, { ...others, ...places } as LaunchArguments<S>);
  new Program(cpu.device, Object.values(places), [once]).run(bound.map(({ array }) => array));
}
