import type { Command } from "commander";
import { listDevices } from "../../device/index.ts";
import { newCommand, print, type CommonFlags } from "../command.ts";

export function devicesCommand(): Command {
  const description = "list the devices that work here, and how to get the others";
  return newCommand("devices", description).action((flags: CommonFlags) => {
    const devices = listDevices();
    const lines = devices.map(
      ({ name, available, detail }) => `${name.padEnd(8)}${available ? "yes" : "no "}  ${detail}`,
    );
    print(flags, lines.join("\n"), devices);
  });
}
