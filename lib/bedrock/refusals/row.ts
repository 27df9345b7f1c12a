import type { ConversationErrorCode } from "../../support/errors/conversation-error.js";
import type { Remedy } from "./remedies.js";

export interface Refusal {
  /** As Bedrock words it. A test shows that each reaches this row. */
  examples: string[];
  wording: RegExp;
  /** Default `invalid_request`. */
  code?: ConversationErrorCode;
  /**
   * Nothing that the library may give up cures `access` or `settings`. A `feature` is the library's to do without,
   * `content` is some block of the messages, `length` is all of them, and a `reply` is worth asking for again.
   */
  blames: "access" | "settings" | "feature" | "content" | "length" | "reply";
  /** The first that changes the request is tried. */
  remedies?: Remedy[];
  /** For the error, if nothing cures it. */
  advice?: string;
}

export function unsupported(what: string): RegExp {
  return new RegExp(`(doesn.t|does not) support (the )?${what}`, "i");
}
