import { membersOf, referenced, schemasIn, type JsonSchema } from "../../support/json/json-schema.js";
import { isRecord, mapValues } from "../../support/values.js";
import { toRegExp } from "./normalise/patterns.js";

/** The schemas, and all that hold for the same value: by `$ref`, by `allOf`, and whatever `alsoFollow` gives. */
export function formsOf(
  schemas: unknown[],
  root: JsonSchema,
  alsoFollow: (form: JsonSchema) => unknown[] = () => [],
): JsonSchema[] {
  const forms = new Set(schemasIn(schemas));
  for (const form of forms) {
    const related = [referenced(form, root), form.allOf, ...alsoFollow(form)].flat();
    for (const other of schemasIn(related)) forms.add(other);
  }
  return [...forms];
}

/** What the forms of an array want of the item at an index, or those of an object of the member under a key. */
export function schemasAt(forms: JsonSchema[], key: number | string): unknown[] {
  return forms.flatMap((form) =>
    typeof key === "number" ? [itemSchema(form, key)] : memberSchemas(form, key),
  );
}

function itemSchema({ prefixItems, items, unevaluatedItems }: JsonSchema, index: number): unknown {
  return (Array.isArray(prefixItems) ? prefixItems[index] : undefined) ?? items ?? unevaluatedItems;
}

function memberSchemas(form: JsonSchema, key: string): unknown[] {
  const properties = membersOf(form.properties);
  const schemas = Object.entries(membersOf(form.patternProperties))
    .filter(([pattern]) => toRegExp(pattern).test(key))
    .map(([, schema]) => schema);
  if (Object.hasOwn(properties, key)) schemas.push(properties[key]);
  return schemas.length > 0 ? schemas : [form.additionalProperties];
}

/**
 * A copy of a value that may not be valid yet, changed from the outside in.
 * `change` gets each part with every form that the schema may want there.
 */
export function mapBySchema(
  value: unknown,
  root: JsonSchema,
  change: (part: unknown, forms: JsonSchema[], path: string) => unknown,
): unknown {
  function visit(given: unknown, schemas: unknown[], path: string): unknown {
    const forms = formsOf(schemas, root, alternativesOf);
    const part = change(given, forms, path);
    const visitInner = (inner: unknown, key: number | string) =>
      visit(inner, schemasAt(forms, key), `${path}/${key}`);
    if (Array.isArray(part)) return part.map(visitInner);
    return isRecord(part) ? mapValues(part, visitInner) : part;
  }
  return visit(value, [root], "");
}

/** The schemas that may hold for the same value, depending on the value. */
export function alternativesOf(form: JsonSchema): unknown[] {
  return [form.anyOf, form.oneOf, form.then, form.else, Object.values(membersOf(form.dependentSchemas))];
}
