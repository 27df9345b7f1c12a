import type { StandardJSONSchemaV1, StandardSchemaV1 } from "@standard-schema/spec";
import type { FromSchema, JSONSchema } from "json-schema-to-ts";

export interface Problem {
  /** A JSON pointer, empty for the root. */
  path: string;
  message: string;
}

export type Verdict = { value: unknown; problems?: undefined } | { problems: Problem[] };

/** A Standard Schema. To be shown to a model it must also give JSON Schema, as zod 4 does. */
export interface StandardSchema<Output = unknown> {
  readonly "~standard": StandardSchemaV1.Props<unknown, Output> & {
    readonly jsonSchema?: Pick<StandardJSONSchemaV1.Converter, "input">;
  };
}

/** JSON Schema of any common dialect, or a Standard Schema that can give JSON Schema. */
export type Schema = StandardSchema | Exclude<JSONSchema, boolean> | { readonly [keyword: string]: unknown };

/** The commonest defaults that their own schema forbids. */
type IsUnfit<S> = S extends { default: infer Default }
  ? S extends { enum: readonly (infer Allowed)[] }
    ? Default extends Allowed
      ? false
      : true
    : Default extends null
      ? true
      : false
  : false;

/** This is `true` if the schema's top levels have a default that is not applied: an unfit one, or one in a choice. */
type HasIdleDefault<S, InChoice = false, Path extends unknown[] = []> = Path["length"] extends 10
  ? never
  : S extends readonly unknown[]
    ? HasIdleDefault<S[number], InChoice, Path>
    : S extends object
      ? | {
            [Key in keyof S]-?: [Key, InChoice] extends ["default", true]
              ? true
              : HasIdleDefault<S[Key], Key extends "anyOf" | "oneOf" ? true : InChoice, [...Path, 0]>;
          }[keyof S]
        | IsUnfit<S>
      : never;

export type FromJsonSchema<S extends JSONSchema, WithDefaults> = FromSchema<
  S,
  {
    keepDefaultedPropertiesOptional: true extends HasIdleDefault<S>
      ? true
      : false extends WithDefaults
        ? true
        : false;
    // The inference knows only draft-07's tuples, and would take `items` to cover the whole list.
    deserialize: [{ pattern: { prefixItems: readonly unknown[] }; output: unknown[] }];
  }
>;

/** The type of a value that has passed the schema. A JSON Schema must be written inline, or `as const`. */
export type Validated<S, WithDefaults extends boolean = true> =
  S extends StandardSchema<infer Output>
    ? Output
    : S extends { static: infer FromTypeBox; params: unknown[] }
      ? FromTypeBox
      : S extends JSONSchema & InlineSchema
        ? FromJsonSchema<S, WithDefaults>
        : unknown;

/** A schema whose content the compiler knows. One that is merely typed as a schema has none of these for sure. */
export type InlineSchema =
  | { type: unknown }
  | { anyOf: unknown }
  | { oneOf: unknown }
  | { allOf: unknown }
  | { enum: unknown }
  | { $ref: unknown };
