export type { AxesFunction, AxesOptions, AxisFunction, AxisOptions } from "./calls.ts";
export type { TransformOptions, TrigonometricOptions } from "./calls.ts";
export type { AnyArray, Result } from "../device/index.ts";
export { planFft, type FftPlan, type FftPlanOptions } from "./plan.ts";
export type { ArrayKind, Norm } from "./recipe.ts";
export * from "./transforms.ts";
export { convolve, correlate, type ConvolveOptions } from "./convolve.ts";
export { fftfreq, nextFastLength, rfftfreq } from "./frequencies.ts";
export { fftshift, ifftshift, type ShiftOptions } from "./shift.ts";
