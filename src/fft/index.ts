export type { AxesFunction, AxesOptions, AxisFunction, AxisOptions } from "./api/calls.ts";
export type { TransformOptions, TrigonometricOptions } from "./api/calls.ts";
export type { AnyArray, Result } from "../call/index.ts";
export { planFft, type FftPlan, type FftPlanOptions } from "./api/plan.ts";
export type { Norm } from "./plan/recipe.ts";
export * from "./api/transforms.ts";
export { convolve, correlate, type ConvolveOptions } from "./api/convolve.ts";
export { fftfreq, nextFastLength, rfftfreq } from "./api/frequencies.ts";
export { fftshift, ifftshift, type ShiftOptions } from "./api/shift.ts";
