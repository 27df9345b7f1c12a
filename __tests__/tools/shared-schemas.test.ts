import { createToolbox } from "converse-tools";
import { toolSearch } from "converse-tools/search";
import { z } from "zod";
import { tool } from "../support/helpers.js";

const toolboxOf = (inputSchema) => createToolbox([tool("t", undefined, { inputSchema })]);
const shownBy = (toolbox) => toolbox.toolConfig.tools[0].toolSpec.inputSchema.json;
const colours = () => ({ type: "object", properties: { colour: { enum: ["red"], description: "Which." } } });

test.each([
  ["an item is added", (colour) => colour.enum.push("blue")],
  ["an item is replaced", (colour) => (colour.enum[0] = "blue")],
  ["a keyword is added", (colour) => (colour.type = "string")],
  ["the last keyword is deleted", (colour) => delete colour.description],
])("a new toolbox shows a schema as it is now, after %s", (_, change) => {
  const schema = colours();
  const first = toolboxOf(schema);
  change(schema.properties.colour);
  expect(shownBy(toolboxOf(schema))).toEqual(schema);
  expect(shownBy(first)).toEqual(colours());
});

test("a change to one toolbox's toolConfig reaches no other toolbox of the same schema", async () => {
  const schema = colours();
  const [mine, yours] = [toolboxOf(schema), toolboxOf(schema)];
  shownBy(mine).properties.colour.enum.push("blue");
  expect(shownBy(yours)).toEqual(colours());
  await expect(yours.runTool("t", { colour: "blue" })).rejects.toThrow("its input is invalid");
});

test("the components that a schema carries and does not use are not all read", () => {
  let reads = 0;
  const counted = () =>
    Object.defineProperty({}, "type", { enumerable: true, get: () => (reads++, "string") });
  const schemas = Object.fromEntries(Array.from({ length: 1000 }, (_, index) => [`s${index}`, counted()]));
  toolboxOf({
    type: "object",
    properties: { a: { $ref: "#/components/schemas/s1" } },
    components: { schemas },
  });
  expect(reads).toBeLessThan(10);
});

test("a zod schema is converted once, unless a function may give it another default", () => {
  const fixed = z.object({ day: z.number() });
  const convert = jest.spyOn(fixed["~standard"].jsonSchema, "input");
  expect(shownBy(toolboxOf(fixed))).toEqual(shownBy(toolboxOf(fixed)));
  expect(convert).toHaveBeenCalledTimes(1);

  let today = 1;
  const moving = z.object({ day: z.number().default(() => today) });
  toolboxOf(moving);
  today = 2;
  expect(shownBy(toolboxOf(moving)).properties.day.default).toBe(2);
});

test("tools that share a schema are each found by their own words, in every toolbox", async () => {
  const inputSchema = colours();
  const found = async (descriptions, query) => {
    const catalogue = descriptions.map((description, at) =>
      tool(`t${at}`, undefined, { description, inputSchema }),
    );
    const listings = await createToolbox(toolSearch(catalogue)).runTool("search_tools", { query });
    return listings.map(({ name }) => name);
  };
  expect(await found(["Paints walls.", "Dyes wool."], "wool")).toEqual(["t1"]);
  expect(await found(["Dyes wool.", "Paints walls."], "wool")).toEqual(["t0"]);
});
