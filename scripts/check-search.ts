// Usage: npm run check:search -- FILE, where FILE holds { tools, tasks: [{ query, tools: [name] }] }.
import { readFileSync } from "node:fs";
import { createToolbox, type Schema, type ToolListing } from "converse-tools";
import { toolSearch } from "converse-tools/search";

const LEAST_RECALL = 0.55;

interface Catalogue {
  tools: { name: string; description?: string; inputSchema: Schema }[];
  tasks: { query: string; tools: string[] }[];
}

const legal = (name: string) => name.replace(/[^\w-]/g, "_").slice(0, 64);

/** For each task, the share of its tools that one search finds among its five. The figure is the mean of those. */
async function main(file: string | undefined): Promise<void> {
  if (!file) throw new Error("Give a catalogue of tools and tasks: npm run check:search -- FILE");
  const { tools, tasks } = JSON.parse(readFileSync(file, "utf8")) as Catalogue;
  const named = tools.map(({ name, description, inputSchema }) => ({
    name: legal(name),
    description,
    inputSchema,
  }));
  const distinct = named.filter(({ name }, index) => named.findIndex((tool) => tool.name === name) === index);
  const toolbox = createToolbox(toolSearch(distinct.map((tool) => ({ ...tool, run: () => null }))));

  let sum = 0;
  for (const task of tasks) {
    const found = (await toolbox.runTool("search_tools", { query: task.query })) as ToolListing[];
    const wanted = new Set(task.tools.map(legal));
    sum += found.filter(({ name }) => wanted.has(name)).length / wanted.size;
  }
  const recall = sum / tasks.length;
  console.log(
    `Recall at 5: ${(100 * recall).toFixed(1)}%, over ${tasks.length} tasks and ${distinct.length} tools.`,
  );
  if (recall < LEAST_RECALL) process.exitCode = 1;
}

main(process.argv[2]).catch((error: unknown) => {
  console.error(String(error));
  process.exitCode = 1;
});
