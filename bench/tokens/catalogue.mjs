import { readFileSync } from "node:fs";

const MAX_NAME = 64;

/** Reads `{ tools: [{ name, description, inputSchema }] }`, and makes each name legal on Bedrock and distinct. */
export function readCatalogue(file) {
  const { tools } = JSON.parse(readFileSync(file, "utf8"));
  if (!Array.isArray(tools)) throw new Error(`${file} has no list of tools.`);
  const taken = new Set();
  return tools.map(({ name, description, inputSchema }) => {
    const distinct = freeName(name.replace(/[^\w-]/g, "_"), taken);
    taken.add(distinct);
    // Bedrock refuses an empty description, and some peers need one.
    return { name: distinct, description: description || distinct, inputSchema };
  });
}

function freeName(name, taken) {
  for (let copy = 1; ; copy++) {
    const suffix = copy === 1 ? "" : `_${copy}`;
    const candidate = name.slice(0, MAX_NAME - suffix.length) + suffix;
    if (!taken.has(candidate)) return candidate;
  }
}
