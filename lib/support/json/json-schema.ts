import { unescape } from "node:querystring";
import { isObject, isRecord, mapValues } from "../values.js";

export type JsonSchema = Record<string, unknown>;

const HOLDS_SCHEMAS =
  /^(items|prefixItems|(additional|unevaluated)(Items|Properties)|contains|propertyNames|not|if|then|else|(all|any|one)Of)$/;
const HOLDS_NAMED_SCHEMAS = /^(properties|patternProperties|dependentSchemas|\$defs|definitions)$/;

/** A copy with `change` applied to each direct subschema, and `changeData` to the rest, such as `default` and `enum`. */
export function mapSubschemas(
  schema: JsonSchema,
  change: (subschema: JsonSchema) => JsonSchema,
  changeData = (data: unknown) => data,
): JsonSchema {
  const visit = (value: unknown): unknown => {
    if (isRecord(value)) return change(value);
    if (typeof value === "boolean" || value === undefined) return value;
    throw new TypeError(`${JSON.stringify(value)} stands where a schema should, such as { type: "string" }`);
  };
  return mapValues(schema, (value, keyword) => {
    if (HOLDS_SCHEMAS.test(keyword)) return Array.isArray(value) ? value.map(visit) : visit(value);
    return HOLDS_NAMED_SCHEMAS.test(keyword) && isRecord(value) ? mapValues(value, visit) : changeData(value);
  });
}

export function subschemasOf(schema: JsonSchema): JsonSchema[] {
  const subschemas: JsonSchema[] = [];
  for (const keyword of Object.keys(schema)) {
    const value = schema[keyword];
    if (!isObject(value)) continue;
    const holdsMany = Array.isArray(value) ? HOLDS_SCHEMAS : HOLDS_NAMED_SCHEMAS;
    const held = holdsMany.test(keyword) ? Object.values(value) : HOLDS_SCHEMAS.test(keyword) ? [value] : [];
    for (const subschema of held) if (isRecord(subschema)) subschemas.push(subschema);
  }
  return subschemas;
}

/** The schema and every schema inside it, outermost first. References are not followed. */
export function allPartsOf(schema: JsonSchema, parts: JsonSchema[] = []): JsonSchema[] {
  parts.push(schema);
  for (const subschema of subschemasOf(schema)) allPartsOf(subschema, parts);
  return parts;
}

/** What a fragment such as `#/$defs/order` points at. */
export function pointedAt(fragment: string, root: unknown): unknown {
  let target = root;
  for (const step of fragment.split("/").slice(1)) {
    const key = unescape(step).replaceAll("~1", "/").replaceAll("~0", "~");
    target = Object.hasOwn(Object(target) as object, key) ? (target as JsonSchema)[key] : undefined;
  }
  return target;
}

/** The target of a schema's `$ref`, if it has one that points into `root`. */
export function referenced({ $ref }: JsonSchema, root: JsonSchema): JsonSchema | undefined {
  const target = typeof $ref === "string" && /^#(\/|$)/.test($ref) ? pointedAt($ref, root) : undefined;
  return isRecord(target) ? target : undefined;
}

export function schemasIn(list: unknown): JsonSchema[] {
  return Array.isArray(list) ? list.filter(isRecord) : [];
}

/** A keyword's map, such as `properties`. It is empty if the schema has none. */
export function membersOf(map: unknown): Record<string, unknown> {
  return isRecord(map) ? map : {};
}

export function requiredBy(schema: JsonSchema): string[] {
  return Array.isArray(schema.required) ? (schema.required as string[]) : [];
}

export function typesOf({ type }: JsonSchema): unknown[] {
  return type === undefined ? [] : [type].flat();
}

/** A copy with `change` applied to every `$ref`, for when what they point to has moved. */
export function mapReferences(schema: JsonSchema, change: (reference: string) => string): JsonSchema {
  const copy = mapSubschemas(schema, (subschema) => mapReferences(subschema, change));
  return typeof copy.$ref === "string" ? { ...copy, $ref: change(copy.$ref) } : copy;
}

export function withRemark(schema: JsonSchema, remark: string): JsonSchema {
  const { description } = schema;
  return { ...schema, description: typeof description === "string" ? `${description} (${remark})` : remark };
}
