import { Aliases } from "../../support/converse/names.js";
import {
  allPartsOf,
  mapSubschemas,
  membersOf,
  requiredBy,
  withRemark,
  type JsonSchema,
} from "../../support/json/json-schema.js";
import { isRecord, omit } from "../../support/values.js";
import { mapBySchema } from "./walk.js";

/** Claude refuses a request if any tool has a property with another name. */
const LEGAL_KEY = /^[a-zA-Z0-9_.-]{1,64}$/;

/** The legal names under which the model is shown properties such as `page[size]`, and the way back. */
export class KeyAliases extends Aliases {
  constructor(private readonly root: JsonSchema) {
    super([...new Set(allPartsOf(root).flatMap(ownKeys))], legalKey);
  }

  /** The schema as the model is shown it. */
  shown(given = this.root): JsonSchema {
    if (this.isEmpty) return given;
    const schema = mapSubschemas(given, (subschema) => this.shown(subschema));
    const { properties, required, dependentRequired, dependentSchemas } = schema;
    const aliases = (keys: unknown) =>
      Array.isArray(keys) ? keys.map((key: string) => this.toWire(key)) : keys;
    if (required) schema.required = aliases(required);
    if (properties) schema.properties = this.#withAliases(properties, this.#explained);
    if (dependentRequired) schema.dependentRequired = this.#withAliases(dependentRequired, aliases);
    if (dependentSchemas) schema.dependentSchemas = this.#withAliases(dependentSchemas, (rule) => rule);
    // A rule about names might forbid an alias.
    return ownKeys(given).some((key) => this.toWire(key) !== key) ? omit(schema, "propertyNames") : schema;
  }

  /** A JSON pointer into the input, in the names that the model knows. */
  shownPath(path: string): string {
    return path.replace(/[^/]+/g, (key) => this.toWire(key));
  }

  /** The input with the tool's own keys. `onClash` is told of an alias that stands beside the key that it is for. */
  restored(input: unknown, onClash?: (path: string, key: string) => void): unknown {
    if (this.isEmpty) return input;
    return mapBySchema(input, this.root, (part, forms, path) => {
      if (!isRecord(part)) return part;
      const declared = new Set(forms.flatMap(ownKeys));
      const entries = Object.entries(part).map(([written, member]) => {
        const key = this.fromWire(written);
        if (key === written || !declared.has(key)) return [written, member];
        if (!Object.hasOwn(part, key)) return [key, member];
        onClash?.(`${path}/${written}`, key);
        return [written, member];
      });
      return Object.fromEntries(entries) as unknown;
    });
  }

  readonly #explained = (property: unknown, key: string) =>
    this.toWire(key) !== key && isRecord(property)
      ? withRemark(property, `Stands for ${JSON.stringify(key)}`)
      : property;

  #withAliases(map: unknown, change: (value: unknown, key: string) => unknown): Record<string, unknown> {
    const entries = Object.entries(membersOf(map));
    return Object.fromEntries(entries.map(([key, value]) => [this.toWire(key), change(value, key)]));
  }
}

function ownKeys(schema: JsonSchema): string[] {
  return [...Object.keys(membersOf(schema.properties)), ...requiredBy(schema)];
}

function legalKey(key = ""): string {
  if (LEGAL_KEY.test(key)) return key;
  const words = key.match(/[a-zA-Z0-9_.-]+/g) ?? ["field"];
  return words.join("_").slice(0, 64);
}
