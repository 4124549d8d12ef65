import { conformsToInterpreter } from "../support/conformance.ts";
import { onEveryDevice } from "../support/devices.ts";

onEveryDevice("every instruction", conformsToInterpreter);
