import { createToolbox } from "converse-tools";
import { assistant, BOTH_FORMS, call, document, LLAMA, NOVA, play, tool, user } from "../support/helpers.js";

const point = (ttl?) => ({ cachePoint: { type: "default", ...(ttl && { ttl }) } });
const toolbox = createToolbox([tool("t")]);
const tenSteps = (_, index) =>
  index < 9 ? Array.from({ length: 15 }, (_, n) => call(`c${index}_${n}`, "t")) : "Done.";

/** Each point as its place and lifetime, in the cache's order. */
function pointsIn({ toolConfig, system = [], messages }) {
  const sections = [
    ["tools", toolConfig?.tools ?? []],
    ["system", system],
    ...messages.map(({ content }, index) => [index, content]),
  ];
  return sections.flatMap(([place, blocks]) =>
    blocks.flatMap(({ cachePoint }) => (cachePoint ? [[place, cachePoint.ttl].join(" ").trim()] : [])),
  );
}

describe.each(BOTH_FORMS)("%s", (_, run) => {
  const pointsFor = async (options) => {
    const { requests, refusals } = await play(run, ["Done."], { toolbox, system: "Be brief.", ...options });
    expect(refusals).toEqual([]);
    return pointsIn(requests[0]);
  };

  test("each step has a point where the last one wrote, four at most, and none is stored", async () => {
    const { requests, messages } = await play(run, tenSteps, { toolbox, system: "Be brief.", cache: true });
    expect(requests).toHaveLength(10);
    expect(pointsIn(requests[0])).toEqual(["tools", "system", "0"]);
    for (let step = 1; step < 10; step++)
      expect(pointsIn(requests[step])).toEqual(["tools", "system", `${2 * step - 2}`, `${2 * step}`]);
    expect(pointsIn({ messages })).toEqual([]);
  });

  test.each([
    [NOVA, ["system", "0"]],
    [LLAMA, []],
  ])("%s gets the points %j", async (modelId, expected) => {
    const { requests } = await play(run, tenSteps, {
      modelId,
      toolbox,
      system: "Be brief.",
      cache: { ttl: "1h" },
    });
    expect(requests.map(pointsIn)).toEqual(Array(10).fill(expected));
  });

  test("there are none unless asked for, and a lifetime is passed on", async () => {
    expect(await pointsFor({})).toEqual([]);
    expect(await pointsFor({ cache: { ttl: "1h" } })).toEqual(["tools 1h", "system 1h", "0 1h"]);
  });

  test("the caller's own points count, and the lifetimes stay in a legal order", async () => {
    const system = (ttl) => [{ text: "Be brief." }, point(ttl)];
    expect(await pointsFor({ cache: true, system: system("1h") })).toEqual(["tools 1h", "system 1h", "0"]);
    expect(await pointsFor({ cache: { ttl: "1h" }, system: system("5m") })).toEqual([
      "tools 1h",
      "system 5m",
      "0",
    ]);
    const marked = (turns) =>
      Array.from({ length: turns }, () => [user("Hi.", point()), assistant("Hello.")]).flat();
    expect(await pointsFor({ cache: true, messages: marked(3) })).toEqual(["0", "2", "4", "6"]);
    expect(await pointsFor({ messages: marked(6) })).toEqual(["4", "6", "8", "10"]);
  });

  test("a point does not directly follow a document other than a PDF", async () => {
    const { requests } = await play(run, ["Done."], {
      cache: true,
      prompt: [{ text: "Read." }, document("d", "csv")],
    });
    expect(requests[0].messages[0].content.map((block) => Object.keys(block)[0])).toEqual([
      "text",
      "cachePoint",
      "document",
    ]);
  });
});
