import { Command } from "commander";

export function fftCommand(): Command {
  return new Command("fft");
}
