/** How the texts begin that we write into a history. Only a plain `Message[]`, as it comes in, is read by them. */
export const OPENINGS = {
  wrongAnswer: "That answer does not fit the required schema.",
  doubtfulAnswer: "That answer may have been cut short.",
  lastAnswer: "No more tools can be run for this question.",
  goneCalls: "[Part of this conversation was taken back.",
  filtered: "[A content filter stopped the reply to this.]",
  editedInput: "[A person changed this call's input to ",
};

/** The JSON in the note that ends an edited call's result. A tool can write such a text too. */
export function editIn(result: readonly { text?: string | undefined }[] = []): string | undefined {
  const last = result.length > 1 ? result.at(-1)?.text : undefined;
  return last?.startsWith(OPENINGS.editedInput) ? last.slice(OPENINGS.editedInput.length, -1) : undefined;
}
