import { runConversation } from "converse-tools";
import { refusalFor, REFUSALS } from "../../../lib/bedrock/refusals/table.js";
import { PROVIDER } from "../../../lib/testing/rules.js";
import { assistant, image, play, user } from "../../support/helpers.js";

const EXAMPLES = REFUSALS.flatMap((row) => row.examples.map((example) => [example, row]));

test.each(EXAMPLES)("%s reaches its own row", (example, row) => {
  const isDenied = row.blames === "access";
  expect(refusalFor(example, { isDenied })).toBe(row);
  expect(refusalFor(`ValidationException: ${PROVIDER}${example}`, { isDenied })).toBe(row);
});

test("a refusal that merely mentions an image costs no image", async () => {
  const refusal = { error: { name: "ValidationException", message: "The tool resize_image has no handler" } };
  const messages = [user("See.", image()), assistant("Seen.")];
  const { error, requests } = await play(runConversation, [refusal], {
    messages,
    recover: false,
    cache: false,
  });
  expect(error.code).toBe("invalid_request");
  expect(requests).toHaveLength(1);
});
