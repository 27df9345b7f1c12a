import vm from "node:vm";

const MAX_CHECK_MS = 1000;

export class CheckTooSlow extends Error {
  constructor() {
    super(
      `could not be checked against the schema within ${MAX_CHECK_MS} ms. Send a shorter or simpler value`,
    );
  }
}

let sandbox: { script: vm.Script; context: vm.Context } | undefined;

/**
 * Runs a check that could stop the event loop for minutes, as a pattern that backtracks does.
 * Only `vm` can interrupt synchronous code. It costs a thread for each call, so quick checks go without.
 */
export function withinTimeLimit<T>(check: () => T): T {
  sandbox ??= { script: new vm.Script("check()"), context: vm.createContext() };
  const { script, context } = sandbox;
  context.check = check;
  try {
    return script.runInContext(context, { timeout: MAX_CHECK_MS, displayErrors: false }) as T;
  } catch (error) {
    const { code } = Object(error) as { code?: unknown };
    throw code === "ERR_SCRIPT_EXECUTION_TIMEOUT" ? new CheckTooSlow() : error;
  } finally {
    context.check = undefined;
  }
}
