import { DeviceError } from "../../array/errors.ts";
import type { Device } from "../device.ts";

export function openOpenCl(): Device {
  throw new DeviceError("it is not built yet");
}
