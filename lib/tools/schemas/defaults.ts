import { copyJson } from "../../messages/tool-input.js";
import { membersOf, type JsonSchema } from "../../support/json-schema.js";
import { isObject, isRecord } from "../../support/values.js";
import { formsOf, itemSchema, memberSchemas } from "./walk.js";

export type Matches = (schema: unknown, value: unknown) => boolean;

/** A property that the model left out, and a value for it. */
interface Gap {
  holder: Record<string, unknown>;
  key: string;
  value: unknown;
}

/**
 * Fills a valid value's gaps with the defaults that keep it valid. Real schemas have others, such as `null` for a
 * string, and mean by them only that the property is optional.
 */
export function applyDefaults(value: unknown, root: JsonSchema, matches: Matches): void {
  const gapsByDefault = findGaps(value, root, matches);
  function fillIfValid(gaps: Gap[]): boolean {
    const open = gaps.filter(({ holder, key }) => !Object.hasOwn(holder, key));
    // Not an assignment, which would take `__proto__` for the prototype.
    for (const gap of open)
      Object.defineProperty(gap.holder, gap.key, { ...PLAIN_PROPERTY, value: gap.value });
    if (open.length === 0 || matches(root, value)) return true;
    for (const { holder, key } of open) delete holder[key];
    return false;
  }

  if (fillIfValid(gapsByDefault.flat())) return;
  for (const gaps of gapsByDefault) fillIfValid(gaps);
}

const PLAIN_PROPERTY = { enumerable: true, writable: true, configurable: true };

/** One list for each default of the schema, so that the number of checks does not grow with the input. */
function findGaps(value: unknown, root: JsonSchema, matches: Matches): Gap[][] {
  const found = new Map<unknown, Gap[]>();

  /** `inside` has the properties whose defaults hold this part. A recursive type would add them without end. */
  function visit(part: unknown, schemas: unknown[], inside: unknown[]): void {
    if (!isObject(part)) return;
    const forms = formsOf(schemas, root, (form) => conditionalsOf(form, part, matches));
    if (Array.isArray(part)) {
      const schemasAt = (index: number) => forms.map((form) => itemSchema(form, index));
      return part.forEach((item, index) => visit(item, schemasAt(index), inside));
    }

    const holder = part as Record<string, unknown>;
    const schemasAt = (key: string) => forms.flatMap((form) => memberSchemas(form, key));
    for (const [key, member] of Object.entries(holder)) visit(member, schemasAt(key), inside);

    const filled = new Set(Object.keys(holder));
    for (const [key, property] of forms.flatMap((form) => Object.entries(membersOf(form.properties)))) {
      if (filled.has(key) || inside.includes(property)) continue;
      const source = formsOf([property], root).find((form) => "default" in form);
      if (!source) continue;
      const gap = { holder, key, value: copyJson(source.default) };
      filled.add(key);
      if (!found.has(property)) found.set(property, []);
      found.get(property)?.push(gap);
      visit(gap.value, schemasAt(key), [...inside, property]);
    }
  }

  visit(value, [root], []);
  return [...found.values()];
}

/** The branches of `anyOf` and `oneOf` are not followed: several may match, with different defaults. */
function conditionalsOf(form: JsonSchema, value: object, matches: Matches): unknown[] {
  const dependents = Object.entries(membersOf(form.dependentSchemas))
    .filter(([key]) => isRecord(value) && Object.hasOwn(value, key))
    .map(([, schema]) => schema);
  if (form.if === undefined) return dependents;
  return [...dependents, matches(form.if, value) ? form.then : form.else];
}
