import { ConversationError, type ConversationErrorCode } from "../../index.js";
import { isRecord } from "../../support/values.js";

interface Statement {
  table: string;
  /** What the statement needs, in words that the table's name can follow. */
  privilege: string;
}

/** The SQLSTATEs that no retry can cure become a `ConversationError`. Any other failure stays as it is. */
export function explain(cause: unknown, { table, privilege }: Statement): unknown {
  if (!isRecord(cause)) return cause;
  const failure = (code: ConversationErrorCode, advice: string) =>
    new ConversationError(code, `${advice} PostgreSQL said: ${String(cause.message)}`, { cause });

  switch (cause.code) {
    case "42P01": // undefined_table
      return failure(
        "invalid_request",
        `The table ${table} does not exist. Call createTable(), or check the name and its case.`,
      );
    case "3F000": // invalid_schema_name
      return failure("invalid_request", `The schema of the table ${table} does not exist. Create it first.`);
    case "3D000": // invalid_catalog_name
      return failure("invalid_request", "The store's database does not exist.");
    case "42703": // undefined_column
    case "42P10": // invalid_column_reference, which ON CONFLICT gives if it finds no key
      return failure(
        "invalid_request",
        `The table ${table} must have the columns id, seq and entry, and the primary key (id, seq).`,
      );
    case "22P02": // invalid_text_representation
    case "22P05": // untranslatable_character
      return failure(
        "invalid_request",
        `The table ${table} cannot hold this text. Its columns id and entry should be text, in a UTF8 database.`,
      );
    case "54000": // program_limit_exceeded
      return failure("invalid_request", `The conversation's id or entry is too long for the table ${table}.`);
    case "42501": // insufficient_privilege
      return failure("access_denied", `The store needs ${privilege} ${table}.`);
    case "28000": // invalid_authorization_specification
    case "28P01": // invalid_password
      return failure("access_denied", "The store could not sign in to its database.");
    default:
      return cause;
  }
}

export function isAccessDenied(error: unknown): boolean {
  return error instanceof ConversationError && error.code === "access_denied";
}
