// Types with nothing behind them at run time.

/**
 * Holds a type that only `infer` can read. It never decides what is assignable, so a variable that holds one tool or
 * toolbox still takes another.
 */
// eslint-disable-next-line @typescript-eslint/no-empty-object-type, @typescript-eslint/no-unused-vars -- see above
export interface Remembered<Type> {}

/** The name and the output of a tool from `defineTool`. */
export interface Declared<Name extends string, Output> {
  // The name as a key stops an array from merging two tools of one schema. The shared key keeps them assignable.
  readonly "~declared"?: { [Key in Name | "~"]?: Remembered<{ name: Name; output: Output }> };
}
