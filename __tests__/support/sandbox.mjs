// Jest's Node environment, without the costs that would fall on every test.
import { AsyncLocalStorage } from "node:async_hooks";
import vm from "node:vm";
import { TestEnvironment } from "jest-environment-node";

/** No test can replace one of these on `globalThis`, so the clock and the timers are not among them. */
const FIXED_GLOBALS = `
  Object, Array, String, Number, Boolean, Symbol, BigInt, Math, JSON, Reflect, RegExp, Promise, Error, TypeError,
  Map, Set, WeakMap, WeakSet, ArrayBuffer, Uint8Array, DataView, Buffer`;

// Before Node 24, each new promise visits every storage that the process has used, and jest leaves one for each file.
const usedStorages = new Set();
const { run } = AsyncLocalStorage.prototype;
AsyncLocalStorage.prototype.run = function (...args) {
  usedStorages.add(this);
  return run.apply(this, args);
};

// Jest compiles each module anew for each test file. A script is compiled once, and each sandbox still runs it afresh.
const scripts = new Map();
const { compileFunction } = vm;
vm.compileFunction = (code, parameters, options) => {
  const { filename, parsingContext } = options ?? {};
  if (!parsingContext || code.startsWith("#!")) return compileFunction(code, parameters, options);
  if (scripts.get(filename)?.code !== code) {
    const script = new vm.Script(`(function (${parameters}) {\n${code}\n})`, { filename, lineOffset: -1 });
    scripts.set(filename, { code, script });
  }
  return scripts.get(filename).script.runInContext(parsingContext);
};

export default class Sandbox extends TestEnvironment {
  async setup() {
    await super.setup();
    // A read of the sandbox's global object goes through C++ and a proxy. A constant of the same name comes first.
    vm.runInContext(`const { ${FIXED_GLOBALS} } = globalThis;`, this.context);
    // Jest asks for 100 frames, and each new SDK client makes dozens of errors while it looks for its settings.
    this.global.Error.stackTraceLimit = 10;
  }

  async teardown() {
    for (const storage of usedStorages) storage.disable();
    usedStorages.clear();
    await super.teardown();
  }
}
