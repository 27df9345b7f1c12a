// The job that every contestant does. It is derived from the catalogue, so none of that is written here.

export const BYTES_PER_TOKEN = 4;
export const PROMPT = "Look through the records, and tell me the release code.";
export const FACT_LABEL = "Release code";
export const FACT = "RC-48213";

/** Where in the catalogue the job's tools are taken from. */
const PLACES = [1 / 4, 2 / 4, 3 / 4];
const CALLS_PER_TOOL = 5;

/** The calls in order. Each has the `query` that finds its tool, and the middle one has the long result. */
export function jobFor(catalogue) {
  const tools = PLACES.map((place) => catalogue.slice(Math.floor(place * catalogue.length)).find(takesText));
  if (tools.includes(undefined)) throw new Error("The catalogue has too few tools that take plain text.");
  const calls = tools.flatMap((tool) =>
    Array.from({ length: CALLS_PER_TOOL }, (_, turn) => callOf(tool, turn)),
  );
  return calls.map((call, index) => ({ ...call, isLong: index === Math.floor(calls.length / 2) }));
}

/** Valid input for such a tool can be made up without knowing what it does. */
function takesText({ inputSchema: { properties = {}, required = [] } }) {
  const isPlainText = ({ type, ...rest } = {}) =>
    type === "string" && Object.keys(rest).every((key) => key === "title" || key === "description");
  return required.length > 0 && required.every((key) => isPlainText(properties[key]));
}

function callOf({ name, inputSchema }, turn) {
  const input = Object.fromEntries(inputSchema.required.map((key) => [key, `sample ${turn + 1}`]));
  return { name, input, query: name.replace(/[_-]+/g, " ") };
}
