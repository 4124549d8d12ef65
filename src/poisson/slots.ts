import { slot } from "../device/index.ts";

/** The memory of a run: its inputs, its output and its report, and then the constant mode's line. */
export const places = {
  rhs: slot("read"),
  values: slot("read"),
  out: slot("update"),
  findings: slot("update"),
  mean: slot("update"),
};

export const slots = Object.values(places);
