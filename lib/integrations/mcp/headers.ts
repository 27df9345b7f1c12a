import { isRecord } from "../../support/values.js";
import { transportOf, type McpClient } from "./types.js";

const KEYWORD = "x-mcp-header";
const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const HEADER_TYPES = new Set<unknown>(["string", "integer", "boolean"]);
const DATA_KEYWORDS = new Set(["const", "default", "enum", "examples"]);

interface Declaration {
  schema: Record<string, unknown>;
  /** Only `properties` lead to it from the root. */
  isPlainProperty: boolean;
}

/** Input is mirrored into headers over HTTP, from the protocol of 2026-07-28 on. */
export function mirrorsHeaders(client: McpClient): boolean {
  const isModern = "getProtocolEra" in client && client.getProtocolEra() === "modern";
  return isModern && transportOf(client)?.hasPerRequestStream === true;
}

/** The specification has clients leave out a tool that breaks these rules. Its calls would go without their headers. */
export function checkHeaderDeclarations(inputSchema: unknown): void {
  const names = new Set<string>();
  for (const { schema, isPlainProperty } of declarationsIn(inputSchema, true)) {
    const name = schema[KEYWORD];
    const subject = `${KEYWORD} ${JSON.stringify(name)}`;
    if (typeof name !== "string" || !HEADER_NAME.test(name)) throw new Error(`${subject} is no header name.`);
    if (!isPlainProperty || !HEADER_TYPES.has(schema.type)) {
      throw new Error(`${subject} must be on a string, integer or boolean that only "properties" lead to.`);
    }
    if (names.has(name.toLowerCase())) throw new Error(`${subject} is declared twice.`);
    names.add(name.toLowerCase());
  }
}

function declarationsIn(schema: unknown, isPlainProperty: boolean): Declaration[] {
  if (Array.isArray(schema)) return schema.flatMap((member) => declarationsIn(member, false));
  if (!isRecord(schema)) return [];
  return Object.entries(schema).flatMap(([keyword, value]) => {
    if (keyword === KEYWORD) return [{ schema, isPlainProperty }];
    if (keyword === "properties" && isRecord(value)) {
      return Object.values(value).flatMap((property) => declarationsIn(property, isPlainProperty));
    }
    return DATA_KEYWORDS.has(keyword) ? [] : declarationsIn(value, false);
  });
}
