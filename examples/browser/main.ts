/** Draws a flow on a canvas as it evolves. From the repository: `npx vite examples/browser`. */
import type { Value } from "manycore";
import { Flow } from "./flow.ts";

const side = 256;
const viscosity = 3e-4;
/** Time spent on steps between two frames. */
const frameMilliseconds = 12;

const canvas = document.querySelector("canvas")!;
const status = document.querySelector("output")!;
canvas.width = canvas.height = side;
const picture = new ImageData(side, side);

let flow = shearLayers();
let time = 0;

/** A jet whose two edges ripple, and so roll up into vortices (the Kelvin-Helmholtz instability). */
function shearLayers(): Flow {
  const fresh = new Flow(side, viscosity);
  const layer = (distance: Value): Value => distance.mul(12).tanh().abs2().sub(1).mul(-12);
  fresh.addVorticity((x, y) => {
    const ripple = (size: number, waves: number, phase = 0): Value =>
      x.mul(waves).add(phase).sin().mul(size);
    const lower = ripple(0.03, 4)
      .add(ripple(0.02, 1, 1))
      .add(Math.PI / 2);
    const upper = ripple(0.03, 3)
      .add(ripple(0.02, 2, 2))
      .add((3 * Math.PI) / 2);
    return layer(y.sub(lower)).sub(layer(y.sub(upper)));
  });
  return fresh;
}

function draw(): void {
  const vorticity = flow.vorticity();
  for (let i = 0; i < vorticity.length; i++) {
    const warm = Math.max(0, vorticity[i] / 10);
    const cold = Math.max(0, -vorticity[i] / 10);
    picture.data[4 * i] = 12 + 420 * warm + 90 * cold * cold;
    picture.data[4 * i + 1] = 14 + 190 * warm * warm + 200 * cold;
    picture.data[4 * i + 2] = 24 + 50 * warm + 380 * cold;
    picture.data[4 * i + 3] = 255;
  }
  canvas.getContext("2d")!.putImageData(picture, 0, 0);
}

function frame(): void {
  const start = performance.now();
  let steps = 0;
  for (; performance.now() - start < frameMilliseconds; steps++) time += flow.step();
  const each = (performance.now() - start) / steps;
  status.value = `t = ${time.toFixed(1)}, ${each.toFixed(1)} ms for each step of 15 FFTs`;
  draw();
  requestAnimationFrame(frame);
}

canvas.addEventListener("pointerdown", ({ offsetX, offsetY, shiftKey }) => {
  const scale = (2 * Math.PI) / canvas.clientWidth;
  const apart = (a: Value, pixel: number): Value =>
    a
      .sub(scale * pixel)
      .div(2)
      .sin()
      .mul(2);
  flow.addVorticity((x, y) => {
    const squared = apart(x, offsetX).abs2().add(apart(y, offsetY).abs2());
    return squared
      .mul(-20)
      .exp()
      .mul(shiftKey ? -12 : 12);
  });
});

document.querySelector("button")!.addEventListener("click", () => {
  flow.dispose();
  flow = shearLayers();
  time = 0;
});

requestAnimationFrame(frame);
