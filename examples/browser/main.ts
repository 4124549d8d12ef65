/** Draws a flow on a canvas as it evolves. From the repository: `npx vite examples/browser`. */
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
  const layer = (distance: number): number => 12 / Math.cosh(12 * distance) ** 2;
  fresh.addVorticity((x, y) => {
    const lower = Math.PI / 2 + 0.03 * Math.sin(4 * x) + 0.02 * Math.sin(x + 1);
    const upper = (3 * Math.PI) / 2 + 0.03 * Math.sin(3 * x) + 0.02 * Math.sin(2 * x + 2);
    return layer(y - lower) - layer(y - upper);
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
  const apart = (a: number, pixel: number): number => 2 * Math.sin((a - scale * pixel) / 2);
  flow.addVorticity((x, y) => {
    const squared = apart(x, offsetX) ** 2 + apart(y, offsetY) ** 2;
    return (shiftKey ? -12 : 12) * Math.exp(-20 * squared);
  });
});

document.querySelector("button")!.addEventListener("click", () => {
  flow = shearLayers();
  time = 0;
});

requestAnimationFrame(frame);
