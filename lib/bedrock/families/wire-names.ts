import type { Tool } from "@aws-sdk/client-bedrock-runtime";
import { UniqueNames } from "../../support/converse/names.js";

/** What tools are called in a request to a model that trips over hyphens. Everywhere else they keep their own names. */
export class WireNames {
  readonly #toWire = new Map<string | undefined, string>();
  readonly #fromWire = new Map<string | undefined, string>();

  constructor(tools: Tool[] = []) {
    const own = tools.flatMap(({ toolSpec }) => toolSpec?.name ?? []);
    const free = new UniqueNames(
      (name = "") => name.replaceAll("-", "_"),
      (name, number) => `${name.slice(0, 56)}_${number}`,
    );
    for (const name of own.filter((name) => !name.includes("-"))) free.take(name);
    for (const name of own.filter((name) => name.includes("-"))) {
      const wireName = free.take(name);
      this.#toWire.set(name, wireName);
      this.#fromWire.set(wireName, name);
    }
  }

  /** The same for the same renaming. */
  get signature(): string {
    return [...this.#toWire].join();
  }

  toWire<Name extends string | undefined>(name: Name): Name | string {
    return this.#toWire.get(name) ?? name;
  }

  fromWire<Name extends string | undefined>(name: Name): Name | string {
    return this.#fromWire.get(name) ?? name;
  }
}
