/** Determinants, as the product of what a sweep of reflections takes out. One core takes each matrix. */
import { bytesOf } from "../array/dtype.ts";
import { launch, type Launch, type Reference } from "../device/index.ts";
import { buffer, defineKernel, f64, family, index, type Expr, type F64 } from "../kernel/index.ts";
import { widthOf } from "../tridiagonal/any-band/band.ts";
import {
  diagonalNamesOf,
  type BandKind,
  type BandSystems,
} from "../tridiagonal/any-band/systems.ts";
import { threadsFor } from "../tridiagonal/cpu/tiling.ts";
import { eachSystem, lineArguments, lineParameters, shareOfGroup } from "../tridiagonal/groups.ts";
import { Findings } from "../tridiagonal/math/findings.ts";
import { Field, type Num } from "../tridiagonal/math/numbers.ts";
import { inRegisters } from "../tridiagonal/math/strip.ts";
import { Wide } from "../tridiagonal/math/wide.ts";
import { countOf } from "../tridiagonal/systems.ts";
import { BandNode, solveRoot } from "./math/nodes.ts";
import { roomEntries, type BandStrip } from "./math/strip.ts";
import { Sweep } from "./math/sweep.ts";
import { ThreadLine } from "./thread-line.ts";

/** A determinant is noted as re, im and the exponent of (re + i·im)·2^exponent. */
export const notesPerDeterminant = 3;

function factorOpen(strip: BandStrip, onFactor: (factor: Num) => void): void {
  new Sweep(strip, { method: "reflections", isWhole: true, isOneWay: true, onFactor }).down();
}

function factorRing(strip: BandStrip, findings: Findings, onFactor: (factor: Num) => void): void {
  const { loops, band } = strip;
  const width = widthOf(band);
  const design = { carries: true, spikes: width, isOneWay: true, onFactor };
  const sweep = new Sweep(strip, { ...design, method: "reflections" });
  sweep.down();
  strip.eachBundle((bundle) => {
    const node = new BandNode(width, strip.room("node", bundle));
    sweep.leave(node, bundle);
    solveRoot(loops, node, strip.rows, { findings, locate: strip.locate(bundle) }, onFactor);
  });
  // The sign of the order in which the sweep takes the equations and the unknowns.
  onFactor(loops.field.constant((-1) ** (band.upper * (band.lower + 1))));
}

const determinantKernel = family("banded determinant", (kind: BandKind, isRing: boolean) => {
  const names = diagonalNamesOf(kind.band);
  const parameters = { ...lineParameters(kind.dtype, names), notes: buffer(f64) };
  return defineKernel({ name: "banded_determinant", parameters }, (k, given) => {
    const [field, none] = [new Field(k, kind.dtype), k.constant(index, 0)];
    const share = shareOfGroup(k, given, k.group, names);
    const place = { share, line: none, work: k.scratch(field.type), hasNode: isRing };
    const strip = new ThreadLine(k, kind, place, { keepStart: none, keepEnd: none });
    const product = inRegisters(field, { value: field.constant(1) });
    const exponent = k.variable(field.real(0));
    const onFactor = (factor: Num): void => {
      const next = new Wide(product.get().value, exponent.get()).mul(Wide.of(factor));
      product.set(next);
      exponent.set(next.exponent);
    };
    if (isRing) factorRing(strip, new Findings(k, given.findings, false), onFactor);
    else factorOpen(strip, onFactor);
    const { re, im = field.real(0) } = product.get().value;
    [re, im, exponent.get()].forEach((note, which) => {
      given.notes.store(k.group.mulAdd(notesPerDeterminant, which), note as Expr<F64>);
    });
  });
});

/** For a CPU, and banded systems of double precision. */
export function determinantLaunch(systems: BandSystems, threads: number, notes: Reference): Launch {
  const { dtype, band, rows, batch, joins, places } = systems;
  const grid = {
    groups: countOf(batch),
    threads: threadsFor(dtype, countOf([rows, ...batch]), threads),
    scratchBytes: roomEntries(band, true) * bytesOf(dtype),
  };
  const args = { ...lineArguments(eachSystem(systems), places), notes };
  return launch(determinantKernel({ dtype, band }, joins.before), grid, args);
}
