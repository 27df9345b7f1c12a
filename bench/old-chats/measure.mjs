import { figuresOf, ROWS } from "./limits.mjs";
import { METHOD } from "./method.mjs";
import { takeSample } from "./sample.mjs";
import { sectionOf } from "./section.mjs";

export const OLD_CHATS = {
  id: "old-chats",
  title: "Old chats",
  async sample(_, context) {
    const details = await takeSample(context);
    return { ...figuresOf(details), details };
  },
  once: true,
  oursOnly: true,
  isSlow: true,
  rows: ROWS,
  section: (entries) =>
    entries.flatMap(({ samples }) => samples).flatMap(({ details }) => sectionOf(details)),
  method: METHOD,
};
