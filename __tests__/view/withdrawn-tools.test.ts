import { createToolbox, importMessages, trimHistory } from "converse-tools";
import { assistant, call, tool, user } from "../support/helpers.js";
import { BOTH_HISTORIES, chatWith, sent, times } from "./chat.js";

const toolChange = (kind) => ({ role: "system", content: [{ [kind]: { tool: { name: "wipe" } } }] });

test.each(BOTH_HISTORIES)(
  "a withdrawn tool does not run after trimming drops its removal, %s",
  async (_, history) => {
    const messages = [
      user("Hello."),
      assistant("Hello."),
      user("Be careful."),
      toolChange("toolRemoval"),
      assistant("I will."),
      ...times(20, (index) => [user(`${index} ${"q".repeat(900)}`), assistant("a".repeat(900))]).flat(),
    ];
    const kept = history();
    if (kept.store) await importMessages(kept.store, "c", messages);
    const wipe = tool("wipe");
    const toolbox = createToolbox([tool("look"), wipe]);
    const { ask } = await chatWith({
      ...kept,
      messages,
      toolbox,
      middleware: [trimHistory({ maxTokens: 2000 })],
    });

    const { ending, requests } = await ask("Wipe it.", [[call("w", "wipe")]]);
    expect(ending).toBe("done");
    expect(sent(requests[0])).not.toContain("toolRemoval");
    expect(wipe.run).not.toHaveBeenCalled();
  },
);
