import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, it } from "vitest";
import { constants, signatures, threadLevel } from "../../src/cluster/mpi.ts";
import { scratchFolder } from "../support/cli.ts";
import { mpirun, onEveryMpi } from "../support/mpi.ts";

const script = fileURLToPath(new URL("messages.rank.mjs", import.meta.url));

onEveryMpi("the MPI binding", (family, rankCounts) => {
  it.each(rankCounts)("passes messages among %i ranks", (ranks) => {
    expect(mpirun(family, ranks, [script])).toMatchObject({
      status: 0,
      stdout: `${ranks} ranks agree\n`,
    });
  });

  it("passes a message of over 2³¹ bytes", () => {
    expect(mpirun(family, 2, [script, String(2 ** 28 + 5)])).toMatchObject({ status: 0 });
  });

  it("refuses the other family's library", () => {
    const other = family === "mpich" ? "openmpi" : "mpich";
    // On its own, each library would listen on every interface.
    const local = {
      UCX_TLS: "self,sm",
      OMPI_MCA_btl: "self",
      OMPI_MCA_ess_singleton_isolated: "1",
    };
    const { status, stdout } = mpirun(family, 2, [script], {
      env: { MANYCORE_MPI: other, ...local },
    });
    expect(status).not.toBe(0);
    expect(stdout).not.toContain("agree");
  });

  it("agrees with mpi.h", () => {
    const probe = join(scratchFolder(), "probe.c");
    const names = [...Object.keys(constants), "MPI_THREAD_FUNNELED"];
    writeFileSync(
      probe,
      `#include <mpi.h>\n${names.map((name) => `@"${name}" ${name}@`).join("\n")}`,
    );
    const header = execFileSync(`mpicc.${family}`, ["-E", "-P", probe], { encoding: "utf8" });
    const expansion = (name) => new RegExp(`@"${name}"([^@]*)@`).exec(header)[1].trim();
    for (const [name, { openmpi, mpich }] of Object.entries(constants)) {
      expect(expansion(name)).toContain(
        family === "mpich" ? `0x${mpich.toString(16)}` : `(${openmpi})`,
      );
    }
    const inEnum = /MPI_THREAD_SINGLE,\s*MPI_THREAD_FUNNELED/.test(header) ? 1 : undefined;
    expect(inEnum ?? Number(expansion("MPI_THREAD_FUNNELED"))).toBe(threadLevel);

    const bound = (parameter) =>
      /[*[]/.test(parameter)
        ? "void*"
        : /MPI_/.test(parameter)
          ? "intptr_t"
          : parameter.trim().split(" ")[0];
    for (const [name, parameters] of Object.entries(signatures)) {
      const [, declared] = new RegExp(`\\bint ${name}\\(([^)]*)\\)`).exec(header);
      expect(declared === "void" ? "" : declared.split(",").map(bound).join(", "), name).toBe(
        parameters,
      );
    }
  });
});
