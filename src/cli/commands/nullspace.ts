import { Command } from "commander";

export function nullspaceCommand(): Command {
  return new Command("nullspace");
}
