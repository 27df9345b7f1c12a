// The model does one job with whatever a request offers it, and knows only what a request has shown it.
import assert from "node:assert/strict";
import { blocksOf, textOf } from "../simulation/text.mjs";
import { RESULT_MARK } from "../workload/tools.mjs";
import { FACT_LABEL } from "./job.mjs";

/** What Vercel's search is named here, as well as ours. */
export const SEARCH = "search_tools";
const FACT_PATTERN = new RegExp(`${FACT_LABEL}: ([\\w-]+)`);

/** For each tool that reads an offloaded result, its input. Strands' references hold the call's id. */
const READERS = {
  read_result: ({ id }) => ({ toolUseId: id, find: FACT_LABEL }),
  retrieve_offloaded_content: byReference,
  retrieve_context: byReference,
};

function byReference({ id, text }) {
  return { reference: new RegExp(`[\\w/-]*${id}_\\d+`).exec(text)?.[0], pattern: FACT_LABEL };
}

/** Gives a function from a request to the next reply. It throws if the request lacks what the job needs. */
export function scriptedModel(job) {
  const replies = doJob(job);
  replies.next();
  return (request) => (isSelection(request) ? selection(request, job) : replies.next(viewOf(request)).value);
}

function* doJob(job) {
  let view = yield;
  let note = "";
  let fact;
  const found = new Set();

  function* call(name, input) {
    assert.ok(view.offers(name), `The request does not offer ${name}.`);
    const text = `${note}I will take the next step.`;
    note = "";
    view = yield [{ text }, { toolUse: { name, input } }];
    return view.result;
  }

  for (const { name, input, query, isLong } of job) {
    if (view.offers(SEARCH) && !found.has(name)) {
      const matches = yield* call(SEARCH, { query });
      assert.ok(matches.text.includes(`"${name}"`), `The search did not find ${name}.`);
      found.add(name);
    }
    let result = yield* view.offers("call_tool") ? call("call_tool", { name, input }) : call(name, input);
    if (!isLong) {
      assert.ok(result.text.includes(RESULT_MARK), `A result of ${name} is an error, or is cut.`);
      continue;
    }
    const reader = Object.keys(READERS).find(view.offers);
    if (reader && !FACT_PATTERN.test(result.text)) result = yield* call(reader, READERS[reader](result));
    fact = FACT_PATTERN.exec(result.text)?.[1];
    assert.ok(fact, "The fact in the long result cannot be reached.");
    // Written down at once, so that a contestant may clear the result.
    note = `The release code is ${fact}. `;
  }
  yield `The release code is ${fact}.`;
}

function viewOf(request) {
  const names = new Set(request.toolConfig?.tools.map(({ toolSpec }) => toolSpec?.name));
  const newest = blocksOf(request).findLast((block) => block.toolResult);
  return {
    offers: (name) => names.has(name),
    result: newest && { id: newest.toolResult.toolUseId, text: textOf(newest) },
  };
}

/** LangChain's selector forces a call that lists tools. It gets the best answer: just those that the job needs. */
const isSelection = ({ toolConfig }) => Boolean(toolConfig?.toolChoice?.tool);

function selection({ toolConfig }, job) {
  const tools = [...new Set(job.map(({ name }) => name))];
  return [
    { text: "These will do." },
    { toolUse: { name: toolConfig.toolChoice.tool.name, input: { tools } } },
  ];
}
