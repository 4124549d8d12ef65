import { mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

/** Where an FFTW library's measured plans are kept between runs. */
export function wisdomPath(library: string): string {
  const folder = join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "manycore-bench");
  mkdirSync(folder, { recursive: true });
  return join(folder, `${library}.wisdom`);
}
