export type WarningCode =
  | "file_left_out"
  | "reasoning_left_out"
  | "text_left_out"
  | "setting_left_out"
  | "history_shortened"
  | "compaction_failed"
  | "cache_broken"
  | "result_cut"
  | "result_paged"
  | "request_simplified"
  | "guardrail_failed"
  | "too_late"
  | "not_saved"
  | "steering_withdrawn"
  | "fallback_model";

/** The model was not shown something that the history holds, another model answered, or the cache was missed. It quotes no conversation. */
export interface Warning {
  /** A hook may use codes of its own. */
  code: WarningCode | (string & {});
  message: string;
}

export type Warn = (warning: Warning) => void;

export const RESULT_CUT: Warning = {
  code: "result_cut",
  message: "A result was longer than maxResultChars, so its middle was cut out.",
};

export function fileLeftOut(why: string): Warning {
  return { code: "file_left_out", message: `A file was left out of the request: ${why}.` };
}

export function reasoningLeftOut(why: string): Warning {
  return { code: "reasoning_left_out", message: `Earlier reasoning was left out of the request: ${why}.` };
}

export function historyShortened(why: string): Warning {
  return { code: "history_shortened", message: `The model was shown only part of the history: ${why}.` };
}
