import { Command } from "commander";

export function tridiagonalCommand(): Command {
  return new Command("tridiagonal");
}
