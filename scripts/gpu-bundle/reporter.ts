import { appendFileSync } from "node:fs";
import type { Reporter, TestCase, TestModule } from "vitest/node";

export interface Outcome {
  name: string;
  state: "passed" | "failed" | "skipped" | "pending";
  errors?: string[];
}

/** Appends a line of JSON as each test ends, so that a run cut short keeps what it found. */
export default class LineReporter implements Reporter {
  onTestCaseResult(test: TestCase): void {
    // The filter leaves out the other devices' tests, which vitest also reports as skipped.
    if (!test.project.globalConfig.testNamePattern?.test(test.fullName)) return;
    const { state, errors } = test.result();
    write({ name: test.fullName, state, errors: errors?.map(({ message }) => message) });
  }

  onTestModuleEnd(module: TestModule): void {
    const errors = module.errors().map(({ message }) => message);
    if (errors.length > 0) write({ name: module.relativeModuleId, state: "failed", errors });
  }
}

function write(outcome: Outcome): void {
  appendFileSync(process.env.MANYCORE_OUTCOMES!, `${JSON.stringify(outcome)}\n`);
}
