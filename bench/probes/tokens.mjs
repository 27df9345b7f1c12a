import assert from "node:assert/strict";
import { readCatalogue } from "../tokens/catalogue.mjs";
import { FACT, jobFor, PROMPT } from "../tokens/job.mjs";
import { runnableTools } from "../tokens/tools.mjs";
import { timed } from "./timing.mjs";

/** Does the job in one set-up, and rejects unless all of it was done. The endpoint keeps the bill. */
export default async function doJob(_, { id, features, catalogueFile }) {
  const { converse } = await import(`../tokens/set-ups/${id}.mjs`);
  const catalogue = readCatalogue(catalogueFile);
  const job = jobFor(catalogue);
  const { tools, ran } = runnableTools(catalogue, job);

  return timed(async () => {
    const answer = await converse(PROMPT, tools, features);
    assert.ok(answer.includes(FACT), "The answer lacks the fact from the long result.");
    assert.equal(ran.length, job.length, "Not every call ran exactly once.");
    job.forEach(({ name, input }, index) => {
      // A contestant may add the schema's defaults to the input.
      assert.deepEqual(ran[index], { name, input: { ...ran[index].input, ...input } });
    });
  });
}
