import { DeviceError } from "../../array/errors.ts";
import type { Device } from "../device.ts";

export function openWasm(): Device {
  throw new DeviceError("it is not built yet");
}
