import { pointedAt, subschemasOf, type JsonSchema } from "../../../support/json/json-schema.js";
import { isRecord } from "../../../support/values.js";

/** What names a schema, holds named ones or refers to one. None is needed once references are resolved. */
export const NAMING_KEYWORDS = [
  ...["$schema", "$vocabulary", "$id", "id", "$anchor", "$dynamicAnchor", "$recursiveAnchor"],
  ...["$defs", "definitions", "components", "$dynamicRef", "$recursiveRef"],
];

/** Ids such as TypeBox's `T0` are relative, so a root with no `$id` needs an address. Nothing is ever fetched. */
const ROOT_ADDRESS = "schema:/";

/** A schema that has an address, against which the references inside it are read. */
interface Resource {
  address: string;
  schema: JsonSchema;
  outer?: Resource;
}

export function referenceIn(schema: JsonSchema): string | undefined {
  const reference = schema.$ref ?? schema.$dynamicRef ?? schema.$recursiveRef;
  return typeof reference === "string" ? reference : undefined;
}

/** Finds what each reference of one schema stands for: by pointer, by `$id` or by anchor. */
export class References {
  readonly #top: Resource;
  readonly #resourceOf = new Map<JsonSchema, Resource>();
  readonly #byAddress = new Map<string, JsonSchema>();

  constructor(root: JsonSchema) {
    this.#top = { address: ROOT_ADDRESS, schema: root };
  }

  targetOf(schema: JsonSchema): unknown {
    // Most schemas have no reference, and are never indexed.
    this.#index(this.#top.schema, this.#top);
    const resource = this.#resourceOf.get(schema) ?? this.#top;
    const [path = "", name = ""] = (referenceIn(schema) ?? "").split("#");
    const address = resolve(path, resource.address);

    if (name && !name.startsWith("/")) {
      const rootAddress = this.#resourceOf.get(this.#top.schema)?.address;
      const override = this.#byAddress.get(`${rootAddress}#${name}`);
      if (schema.$dynamicRef && override?.$dynamicAnchor === name) return override;
      return this.#byAddress.get(`${address}#${name}`);
    }

    // An `$id` that is used twice means the schema around the reference, if there is one.
    let around: Resource | undefined = resource;
    while (around && around.address !== address) around = around.outer;
    const target = pointedAt(name, around?.schema ?? this.#byAddress.get(address));
    // Generators write pointers from the root, also inside a part that has an `$id`.
    const found = target ?? (path ? undefined : pointedAt(name, this.#top.schema));
    return isRecord(found) || typeof found === "boolean" ? found : undefined;
  }

  #index(schema: JsonSchema, outer: Resource): void {
    if (this.#resourceOf.has(schema)) return;
    const id = schema.$id ?? schema.id;
    const [path, idAnchor] = typeof id === "string" ? id.split("#") : [];
    const resource = path ? { address: resolve(path, outer.address), schema, outer } : outer;
    this.#resourceOf.set(schema, resource);

    if (path) this.#name(resource.address, schema);
    for (const anchor of [idAnchor, schema.$anchor, schema.$dynamicAnchor]) {
      if (typeof anchor === "string") this.#name(`${resource.address}#${anchor}`, schema);
    }
    for (const subschema of subschemasOf(schema)) this.#index(subschema, resource);
  }

  #name(address: string, schema: JsonSchema): void {
    if (!this.#byAddress.has(address)) this.#byAddress.set(address, schema);
  }
}

function resolve(path: string, base: string): string {
  if (!path) return base;
  return URL.canParse(path, base) ? new URL(path, base).href : path;
}
