import assert from "node:assert/strict";
import { billOf } from "../simulation/bill.mjs";
import { requestsOf } from "../simulation/endpoint.mjs";
import { readCatalogue } from "../tokens/catalogue.mjs";
import { BYTES_PER_TOKEN, FACT, jobFor, PROMPT } from "../tokens/job.mjs";
import { scriptedModel } from "../tokens/scripted-model.mjs";
import { runnableTools } from "../tokens/tools.mjs";
import { MODEL_ID } from "../workload/settings.mjs";
import { timed } from "./timing.mjs";

/** Gives the bill for the job in one set-up, and rejects unless all of it was done. */
export default async function doJob(_, { id, features, catalogueFile }) {
  const { converse } = await import(`../tokens/set-ups/${id}.mjs`);
  const catalogue = readCatalogue(catalogueFile);
  const job = jobFor(catalogue);
  const { tools, ran } = runnableTools(catalogue, job);

  async function run() {
    const answer = await converse(PROMPT, tools, features);
    assert.ok(answer.includes(FACT), "The answer lacks the fact from the long result.");
    assert.equal(ran.length, job.length, "Not every call ran exactly once.");
    job.forEach(({ name, input }, index) => {
      // A contestant may add the schema's defaults to the input.
      assert.deepEqual(ran[index], { name, input: { ...ran[index].input, ...input } });
    });
  }

  // Claude's rules for schemas are left out, so that no catalogue can shut out a peer that sends them as they are.
  const options = { bytesPerToken: BYTES_PER_TOKEN, models: { [MODEL_ID]: "any" } };
  return billOf(await requestsOf(() => timed(run), scriptedModel(job), options));
}
