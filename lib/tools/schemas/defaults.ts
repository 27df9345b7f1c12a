import { copyJson } from "../../support/converse/tool-input.js";
import { membersOf, type JsonSchema } from "../../support/json/json-schema.js";
import { isObject, isRecord } from "../../support/values.js";
import { formsOf, schemasAt } from "./walk.js";

type Matches = (schema: unknown, value: unknown) => boolean;

/** Defaults inside defaults can double with each level. One that would get more than this is given as it is written. */
const MAX_NESTED_DEFAULTS = 1000;

/** A property that the model left out, and a value for it. */
interface Gap {
  holder: Record<string, unknown>;
  key: string;
  /** Its schema. */
  property: unknown;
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
  const gaps: Gap[] = [];
  /** How many had been found when the search went into the outermost default that it is in. */
  let outerCount = 0;
  const hasTooManyNested = () => gaps.length - outerCount > MAX_NESTED_DEFAULTS;

  /** `inside` has the properties whose defaults hold this part. A recursive type would add them without end. */
  function visit(part: unknown, schemas: unknown[], inside: unknown[]): void {
    if (!isObject(part) || (inside.length > 0 && hasTooManyNested())) return;
    const forms = formsOf(schemas, root, (form) => conditionalsOf(form, part, matches));
    if (Array.isArray(part))
      return part.forEach((item, index) => visit(item, schemasAt(forms, index), inside));

    const holder = part as Record<string, unknown>;
    for (const [key, member] of Object.entries(holder)) visit(member, schemasAt(forms, key), inside);

    const filled = new Set(Object.keys(holder));
    for (const [key, property] of forms.flatMap((form) => Object.entries(membersOf(form.properties)))) {
      if (filled.has(key) || inside.includes(property)) continue;
      const source = formsOf([property], root).find((form) => "default" in form);
      if (!source) continue;
      const gap = { holder, key, property, value: copyJson(source.default) };
      const isOutermost = inside.length === 0;
      filled.add(key);
      gaps.push(gap);
      if (isOutermost) outerCount = gaps.length;
      visit(gap.value, schemasAt(forms, key), [...inside, property]);
      if (isOutermost && hasTooManyNested()) gaps.length = outerCount;
    }
  }

  visit(value, [root], []);
  return groupedByProperty(gaps);
}

function groupedByProperty(gaps: Gap[]): Gap[][] {
  const groups = new Map<unknown, Gap[]>();
  for (const gap of gaps) {
    if (!groups.has(gap.property)) groups.set(gap.property, []);
    groups.get(gap.property)?.push(gap);
  }
  return [...groups.values()];
}

/** The branches of `anyOf` and `oneOf` are not followed: several may match, with different defaults. */
function conditionalsOf(form: JsonSchema, value: object, matches: Matches): unknown[] {
  const dependents = Object.entries(membersOf(form.dependentSchemas))
    .filter(([key]) => isRecord(value) && Object.hasOwn(value, key))
    .map(([, schema]) => schema);
  if (form.if === undefined) return dependents;
  return [...dependents, matches(form.if, value) ? form.then : form.else];
}
