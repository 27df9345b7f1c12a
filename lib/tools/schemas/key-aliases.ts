import { UniqueNames } from "../../support/converse/names.js";
import {
  mapSubschemas,
  membersOf,
  requiredBy,
  subschemasOf,
  withRemark,
  type JsonSchema,
} from "../../support/json/json-schema.js";
import { isRecord, omit } from "../../support/values.js";
import { mapBySchema } from "./walk.js";

/** Claude refuses a request if any tool has a property with another name. */
const LEGAL_KEY = /^[a-zA-Z0-9_.-]{1,64}$/;

/** The legal names under which the model is shown properties such as `page[size]`, and the way back. */
export class KeyAliases {
  readonly #aliasOf = new Map<string, string>();
  readonly #keyOf = new Map<string, string>();

  constructor(private readonly root: JsonSchema) {
    const keys = new Set(keysIn(root));
    const illegal = [...keys].filter((key) => !LEGAL_KEY.test(key));
    if (illegal.length === 0) return;

    const names = new UniqueNames(legalKey, (name, number) => `${name.slice(0, 56)}_${number}`);
    for (const key of keys) if (LEGAL_KEY.test(key)) names.take(key);
    for (const key of illegal) {
      const alias = names.take(key);
      this.#aliasOf.set(key, alias);
      this.#keyOf.set(alias, key);
    }
  }

  /** The schema as the model is shown it. */
  shown(given = this.root): JsonSchema {
    if (this.#aliasOf.size === 0) return given;
    const schema = mapSubschemas(given, (subschema) => this.shown(subschema));
    const { properties, required, dependentRequired, dependentSchemas } = schema;
    const aliases = (keys: unknown) => (Array.isArray(keys) ? keys.map(this.#shownKey) : keys);
    if (required) schema.required = aliases(required);
    if (properties) schema.properties = this.#withAliases(properties, this.#explained);
    if (dependentRequired) schema.dependentRequired = this.#withAliases(dependentRequired, aliases);
    if (dependentSchemas) schema.dependentSchemas = this.#withAliases(dependentSchemas, (rule) => rule);
    // A rule about names might forbid an alias.
    return ownKeys(given).some((key) => this.#aliasOf.has(key)) ? omit(schema, "propertyNames") : schema;
  }

  /** A JSON pointer into the input, in the names that the model knows. */
  shownPath(path: string): string {
    return path.replace(/[^/]+/g, this.#shownKey);
  }

  /** The input with the tool's own keys. `onClash` is told of an alias that stands beside the key that it is for. */
  restored(input: unknown, onClash?: (path: string, key: string) => void): unknown {
    if (this.#keyOf.size === 0) return input;
    return mapBySchema(input, this.root, (part, forms, path) => {
      if (!isRecord(part)) return part;
      const declared = new Set(forms.flatMap(ownKeys));
      const entries = Object.entries(part).map(([written, member]) => {
        const key = this.#keyOf.get(written);
        if (key === undefined || !declared.has(key)) return [written, member];
        if (!Object.hasOwn(part, key)) return [key, member];
        onClash?.(`${path}/${written}`, key);
        return [written, member];
      });
      return Object.fromEntries(entries) as unknown;
    });
  }

  readonly #shownKey = (key: string) => this.#aliasOf.get(key) ?? key;

  readonly #explained = (property: unknown, key: string) =>
    this.#aliasOf.has(key) && isRecord(property)
      ? withRemark(property, `Stands for ${JSON.stringify(key)}`)
      : property;

  #withAliases(map: unknown, change: (value: unknown, key: string) => unknown): Record<string, unknown> {
    const entries = Object.entries(membersOf(map));
    return Object.fromEntries(entries.map(([key, value]) => [this.#shownKey(key), change(value, key)]));
  }
}

function ownKeys(schema: JsonSchema): string[] {
  return [...Object.keys(membersOf(schema.properties)), ...requiredBy(schema)];
}

function keysIn(schema: JsonSchema): string[] {
  return [...ownKeys(schema), ...subschemasOf(schema).flatMap(keysIn)];
}

function legalKey(key = ""): string {
  if (LEGAL_KEY.test(key)) return key;
  const words = key.match(/[a-zA-Z0-9_.-]+/g) ?? ["field"];
  return words.join("_").slice(0, 64);
}
