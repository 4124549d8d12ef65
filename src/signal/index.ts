/** Filters, windows and short-time transforms. docs/signal.md is the guide. */
export { planConvolution } from "./convolution-plan.ts";
export type { ConvolutionPlan, ConvolutionPlanOptions } from "./convolution-plan.ts";
export type { FrameOptions } from "./frames.ts";
export { istft, type IstftOptions } from "./istft.ts";
export { stft, type StftOptions } from "./stft.ts";
export { getWindow, type WindowName, type WindowOptions } from "./windows.ts";
