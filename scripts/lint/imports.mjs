// What the files of lib/ import. Files are named by their path within lib/, such as "tools/toolbox.ts".
import { existsSync, readFileSync } from "node:fs";
import { join, posix } from "node:path";
import ts from "typescript";

/** Undefined for a package. */
export function resolveImport(file, specifier) {
  if (!specifier.startsWith(".")) return undefined;
  return posix.join(posix.dirname(file), specifier).replace(/\.js$/, ".ts");
}

function read(lib, file) {
  const path = join(lib, file);
  return existsSync(path) ? readFileSync(path, "utf8") : "";
}

function importsOf(lib, file) {
  const { importedFiles } = ts.preProcessFile(read(lib, file));
  return importedFiles.flatMap(({ fileName }) => resolveImport(file, fileName) ?? []);
}

/** The shortest chain of imports that leads from one file to another, if there is one. */
export function importChain(lib, from, to) {
  const chains = new Map([[from, [from]]]);
  for (const [file, chain] of chains) {
    if (file === to) return chain;
    for (const next of importsOf(lib, file)) {
      if (!chains.has(next)) chains.set(next, [...chain, next]);
    }
  }
  return undefined;
}

/** Whether index.ts exports this name from this file. */
export function isPublic(lib, file, name) {
  const index = ts.createSourceFile("index.ts", read(lib, "index.ts"), ts.ScriptTarget.Latest);
  return index.statements
    .filter(ts.isExportDeclaration)
    .filter(({ moduleSpecifier }) => resolveImport("index.ts", moduleSpecifier?.text ?? "") === file)
    .some(
      ({ exportClause }) =>
        !exportClause ||
        exportClause.elements.some((element) => (element.propertyName ?? element.name).text === name),
    );
}
