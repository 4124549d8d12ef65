/**
 * Incompressible flow on a periodic square of side 2π, by the pseudo-spectral method. The vorticity
 * obeys ∂ω/∂t = −u·∇ω + ν∇²ω, with u = (∂ψ/∂y, −∂ψ/∂x) and ∇²ψ = −ω. Derivatives are products in
 * the spectrum and u·∇ω is a product on the grid, so a step is little but FFTs.
 */
import { complexArray, planFft, realArray } from "manycore";

/** Williamson's third-order Runge-Kutta scheme: how much slope each stage keeps, and its weight. */
const stages = [
  [0, 1 / 3],
  [-5 / 9, 15 / 16],
  [-153 / 128, 8 / 15],
];

/** A Fourier mode: where its real part lies in a spectrum, and its wave numbers. */
interface Mode {
  at: number;
  kx: number;
  ky: number;
}

export class Flow {
  /** The largest |u| + |v| that the last step met. */
  speed = 1;
  readonly #modes: Mode[] = [];
  readonly #spectrum;
  readonly #slope;
  readonly #forward;
  readonly #inverse;
  readonly #inverseOfFour;
  /** u, v, ∂ω/∂x and ∂ω/∂y, one after the other. */
  readonly #fourSpectra;
  readonly #fourFields;
  readonly #field;
  readonly #fieldSpectrum;

  constructor(
    readonly side: number,
    private readonly viscosity: number,
  ) {
    const half = side / 2 + 1;
    const spectrum = (count: number) => new Float32Array(2 * count * side * half);
    this.#spectrum = complexArray(spectrum(1), [side, half]);
    this.#slope = spectrum(1);
    this.#fieldSpectrum = complexArray(spectrum(1), [side, half]);
    this.#fourSpectra = complexArray(spectrum(4), [4, side, half]);
    this.#field = realArray(new Float32Array(side * side), [side, side]);
    this.#fourFields = realArray(new Float32Array(4 * side * side), [4, side, side]);

    const real = { dtype: "float32", real: true, device: "wasm" } as const;
    this.#forward = planFft({ ...real, shape: [side, side], axes: [0, 1] });
    this.#inverse = planFft({ ...real, shape: [side, side], axes: [0, 1], inverse: true });
    this.#inverseOfFour = planFft({ ...real, shape: [4, side, side], axes: [1, 2], inverse: true });

    // Only the lower two thirds of the wave numbers are kept, so that products do not alias.
    const most = Math.floor((side - 1) / 3);
    for (let ky = -most; ky <= most; ky++) {
      for (let kx = 0; kx * kx + ky * ky <= most * most; kx++) {
        const at = 2 * (((ky + side) % side) * half + kx);
        if (kx !== 0 || ky !== 0) this.#modes.push({ at, kx, ky });
      }
    }
  }

  /** The vorticity on the grid, row by row. The array is reused by the next call of any method. */
  vorticity(): ArrayLike<number> {
    this.#inverse.run(this.#spectrum, this.#field);
    return this.#field.data;
  }

  addVorticity(vorticityAt: (x: number, y: number) => number): void {
    const { side } = this;
    const [spacing, field] = [(2 * Math.PI) / side, this.#field.data];
    for (let i = 0; i < field.length; i++) {
      field[i] = vorticityAt(spacing * (i % side), spacing * Math.floor(i / side));
    }
    this.#forward.run(this.#field, this.#fieldSpectrum);
    this.#addToSpectrum(this.#fieldSpectrum.data, 1);
    this.speed = this.#advect();
  }

  /** Takes the longest step that is stable, and returns its length. */
  step(): number {
    const length = Math.min(0.02, 4 / (this.side * this.speed));
    const [slope, vorticity] = [this.#slope, this.#spectrum.data];
    for (const [kept, weight] of stages) {
      this.speed = this.#advect();
      const advection = this.#fieldSpectrum.data;
      for (const { at, kx, ky } of this.#modes) {
        const damping = this.viscosity * (kx * kx + ky * ky);
        for (let part = at; part < at + 2; part++) {
          slope[part] = kept * slope[part] - advection[part] - damping * vorticity[part];
        }
      }
      this.#addToSpectrum(slope, weight * length);
    }
    return length;
  }

  /** Leaves the spectrum of u·∇ω in `#fieldSpectrum`, and returns the largest |u| + |v|. */
  #advect(): number {
    const [vorticity, spectra] = [this.#spectrum.data, this.#fourSpectra.data];
    const setTimesI = (which: number, at: number, factor: number): void => {
      spectra[which * vorticity.length + at] = -factor * vorticity[at + 1];
      spectra[which * vorticity.length + at + 1] = factor * vorticity[at];
    };
    for (const { at, kx, ky } of this.#modes) {
      const toStream = 1 / (kx * kx + ky * ky);
      setTimesI(0, at, ky * toStream);
      setTimesI(1, at, -kx * toStream);
      setTimesI(2, at, kx);
      setTimesI(3, at, ky);
    }
    this.#inverseOfFour.run(this.#fourSpectra, this.#fourFields);

    const [fields, product] = [this.#fourFields.data, this.#field.data];
    const points = product.length;
    let speed = 0;
    for (let i = 0; i < points; i++) {
      const u = fields[i];
      const v = fields[points + i];
      product[i] = u * fields[2 * points + i] + v * fields[3 * points + i];
      speed = Math.max(speed, Math.abs(u) + Math.abs(v));
    }
    this.#forward.run(this.#field, this.#fieldSpectrum);
    return speed;
  }

  #addToSpectrum(change: ArrayLike<number>, factor: number): void {
    const spectrum = this.#spectrum.data;
    for (const { at } of this.#modes) {
      spectrum[at] += factor * change[at];
      spectrum[at + 1] += factor * change[at + 1];
    }
  }
}
