import type { Tool } from "@aws-sdk/client-bedrock-runtime";
import { Aliases } from "../../support/converse/names.js";

/** What tools are called in a request to a model that trips over hyphens. Everywhere else they keep their own names. */
export class WireNames extends Aliases {
  constructor(tools: Tool[] = []) {
    const own = tools.flatMap(({ toolSpec }) => toolSpec?.name ?? []);
    super(own, (name = "") => name.replaceAll("-", "_"));
  }
}
