// Says "Hello." in the conversation in a folder, and prints the answer and the bytes that it read.
import { createClient, runConversation } from "converse-tools";
import { fileStore } from "./file-store.js";
import { metered } from "./stores.js";

const [endpoint, folder] = process.argv.slice(2);
const store = metered(fileStore(folder));

void runConversation({
  client: createClient({ endpoint }),
  modelId: "us.anthropic.claude-sonnet-4-6",
  store,
  conversationId: "c",
  prompt: "Hello.",
}).then(({ text }) => console.log(JSON.stringify({ text, read: store.take().read })));
