// The scripted model behind the library's local endpoint, in a process of its own.
import { startLocalBedrock } from "#converse-tools/testing";
import { scriptedModel } from "../model.mjs";
import { BYTES_PER_TOKEN } from "../settings.mjs";

process.on("disconnect", () => process.exit());

const replyTo = scriptedModel();
const bedrock = await startLocalBedrock(
  (request) => {
    // The endpoint would keep every request, images included.
    bedrock.requests.length = 0;
    return replyTo(request);
  },
  { bytesPerToken: BYTES_PER_TOKEN },
);
process.send(bedrock.url);
