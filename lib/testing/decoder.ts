import { isRecord, parseJson } from "../support/values.js";
import { fromWireJson } from "./wire.js";

/**
 * Decodes request bodies. A message that the request before had too is the same object in both,
 * so a long run's history is held, counted and hashed once and not once for each step.
 */
export class Decoder {
  #previous = new Map<string, unknown>();

  decode(body: string): unknown {
    const wire = parseJson(body);
    if (!isRecord(wire) || !Array.isArray(wire.messages)) return fromWireJson(wire);

    const current = new Map<string, unknown>();
    const messages = wire.messages.map((message: unknown) => {
      const json = JSON.stringify(message);
      const decoded = this.#previous.get(json) ?? fromWireJson(message);
      current.set(json, decoded);
      return decoded;
    });
    this.#previous = current;
    return { ...(fromWireJson({ ...wire, messages: [] }) as object), messages };
  }
}
