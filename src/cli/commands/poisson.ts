import { Command } from "commander";

export function poissonCommand(): Command {
  return new Command("poisson");
}
