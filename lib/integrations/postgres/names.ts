/** One part of a table's name: in double quotes as SQL has them, or bare. */
const PART = /"(?:[^"\0]|"")+"|[^".\0]+/g;
const TABLE_NAME = new RegExp(`^(?:(?:${PART.source})\\.)?(?:${PART.source})$`);

/** It starts with a control character, so that no id in a table from before has it by chance. */
const ESCAPED = "\x1Bjson:";

/** The name as SQL. Every part is quoted, so it keeps its case and can only ever be a name. */
export function quoteTable(name: string): string {
  if (typeof name !== "string" || !TABLE_NAME.test(name)) {
    throw new RangeError(`table must be a name or schema.name, and ${JSON.stringify(name)} is neither.`);
  }
  return name.replace(PART, (part) => (part.startsWith('"') ? part : `"${part}"`));
}

/** What the column `id` holds: the id itself, unless it has a NUL or a lone surrogate, which `text` cannot keep. */
export function keyOf(id: string): string {
  const needsEscape = id.includes("\0") || !id.isWellFormed() || id.startsWith(ESCAPED);
  return needsEscape ? ESCAPED + JSON.stringify(id) : id;
}
