import type { ConversationOptions, ConversationStore, Exchange } from "../../index.js";

/** What the browser sees. Give `chatResponse` and `loadChat` the same. */
export interface ChatVisibility {
  /** The tools whose input, progress and result it sees. Of any other call it sees the name and the state. */
  showTools?: readonly string[] | boolean;
  showReasoning?: boolean;
  /** The tools that it may approve or refuse. Any other approval waits for `decisions` on the server. */
  userApproves?: readonly string[];
}

/** The options of `streamConversation`, less those that come from the browser's post. */
export interface ChatOptions<Context = unknown>
  extends
    ChatVisibility,
    Omit<
      ConversationOptions<Context>,
      "messages" | "prompt" | "promptId" | "regenerate" | "replace" | "decisions"
    > {
  store: ConversationStore;
  /** Build it from the signed-in user, since whoever names a conversation can read it. */
  conversationId: string;
  /** Those of `userApproves` whose input the browser may change. */
  userEdits?: readonly string[];
  /** For all the files of one message. Default 10 MB. */
  maxAttachmentBytes?: number;
  /** A comment is sent after this much quiet, so that proxies keep the connection. Default 15,000. */
  heartbeatMs?: number;
  /** Receives the run's failure, of which the browser is told only the code. */
  onError?: (error: unknown) => unknown;
}

/** How far a question has got. */
export interface ChatMetadata {
  state: Exchange["state"];
}

export interface Permissions {
  seesReasoning: boolean;
  sees(tool: string): boolean;
  approves(tool: string): boolean;
  edits(tool: string): boolean;
}

export function permissionsOf(options: ChatVisibility & Pick<ChatOptions, "userEdits">): Permissions {
  const { showTools = [], showReasoning, userApproves = [], userEdits = [] } = options;
  return {
    seesReasoning: showReasoning === true,
    sees: (tool) => (typeof showTools === "boolean" ? showTools : showTools.includes(tool)),
    approves: (tool) => userApproves.includes(tool),
    edits: (tool) => userEdits.includes(tool),
  };
}
