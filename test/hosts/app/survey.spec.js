/* global test, expect, process */
import { survey } from "./survey.js";

test("manycore runs in Jest's own realm", async () => {
  const answers = await survey();
  process.stdout.write(JSON.stringify(answers));
  expect(answers.nullSpace.count).toBe(3);
}, 300_000);
