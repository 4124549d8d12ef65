/** What the name of an array's file says: CSV, `FILE.npz` or `FILE.npz:NAME`, or else .npy. */
import { ArgumentError } from "../array/errors.ts";
import { checkNpzOutput } from "./npz.ts";
import { checkWritable } from "./output-file.ts";

export interface NpzPath {
  readonly file: string;
  readonly name?: string;
}

/** NumPy's name for an array that was given none. */
const defaultName = "arr_0";

export function isCsv(path: string): boolean {
  return /\.(csv|tsv|txt)$/i.test(path) && npzPath(path) === undefined;
}

export function isNpy(path: string): boolean {
  return !isCsv(path) && npzPath(path) === undefined;
}

export function npzPath(path: string): NpzPath | undefined {
  const match = /^(.*?\.npz)(?::(.*))?$/is.exec(path);
  return match === null ? undefined : { file: match[1], name: match[2] };
}

/** Where in an archive a result goes. */
export function npzOutput(path: string): Required<NpzPath> | undefined {
  const place = npzPath(path);
  return place && { file: place.file, name: place.name ?? defaultName };
}

/** The path by which to read back what was written to `path`. */
export function asWritten(path: string): string {
  const place = npzOutput(path);
  return place === undefined ? path : `${place.file}:${place.name}`;
}

/** Like `checkWritable`. An archive may be both, if the input is named and the output is another array. */
export async function checkArrayOutput(path: string, inputs: readonly string[]): Promise<void> {
  const output = npzOutput(path);
  const atRisk = inputs.flatMap((input) => {
    const { file, name } = npzPath(input) ?? { file: input };
    return output === undefined || name === undefined || name === output.name ? [file] : [];
  });
  await checkWritable(output?.file ?? path, atRisk);
  if (output !== undefined) await checkNpzOutput(output.file, output.name);
}

/** Lines of text have no fixed place in a file, so ranks cannot share one. */
export function checkSharedFormat(path: string): void {
  if (isCsv(path)) throw new ArgumentError(`several ranks cannot write ${path}; name a .npy file`);
}
