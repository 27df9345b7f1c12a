// Fails if a public signature names a type of ours that no entry point exports, since a user could not name it.
import { readFileSync } from "node:fs";
import { relative, resolve } from "node:path";
import ts from "typescript";

const entryPoints = Object.values(JSON.parse(readFileSync("package.json", "utf8")).exports)
  .filter(({ types }) => types)
  .map(({ types }) => resolve(types.replace("dist/cjs", "lib")));

/** Declaration files hold the signatures alone, with inferred types written out. */
function declarationProgram() {
  const { config } = ts.readConfigFile("tsconfig.json", ts.sys.readFile);
  const { options } = ts.parseJsonConfigFileContent(config, ts.sys, process.cwd());
  const sources = entryPoints.map((path) => path.replace(/\.d\.ts$/, ".ts"));
  const emitting = { ...options, noEmit: false, declaration: true, emitDeclarationOnly: true };
  const files = new Map();
  ts.createProgram(sources, emitting).emit(undefined, (path, text) => files.set(resolve(path), text));

  const host = ts.createCompilerHost(options);
  host.fileExists = (path) => files.has(resolve(path)) || (!isOurs(path) && ts.sys.fileExists(path));
  host.readFile = (path) => files.get(resolve(path)) ?? ts.sys.readFile(path);
  return ts.createProgram(entryPoints, options, host);
}

function isOurs(path) {
  return !relative("lib", path).startsWith("..");
}

const program = declarationProgram();
const checker = program.getTypeChecker();
const original = (symbol) =>
  symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
const exported = new Set(
  entryPoints
    .flatMap((path) => checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(path))))
    .map(original),
);

function* typesNamedIn(node) {
  const symbol = ts.isIdentifier(node) && checker.getSymbolAtLocation(node);
  const { Class, Enum, Interface, TypeAlias } = ts.SymbolFlags;
  if (symbol && original(symbol).flags & (Class | Enum | Interface | TypeAlias)) yield original(symbol);
  for (const child of node.getChildren()) yield* typesNamedIn(child);
}

/** A conditional type only works out another type, which is the one that a user would name. */
function isComputation({ declarations: [declaration] }) {
  return ts.isTypeAliasDeclaration(declaration) && ts.isConditionalTypeNode(declaration.type);
}

// The set grows as it is walked: what a missing type names would be missing next.
const reached = new Set(exported);
for (const symbol of reached) {
  for (const type of symbol.declarations.flatMap((declaration) => [...typesNamedIn(declaration)])) {
    const { fileName } = type.declarations[0].getSourceFile();
    if (reached.has(type) || !isOurs(fileName) || isComputation(type)) continue;
    reached.add(type);
    const source = relative(".", fileName).replace(/\.d\.ts$/, ".ts");
    console.error(`${source}: ${symbol.name} names ${type.name}, which no entry point exports.`);
    process.exitCode = 1;
  }
}
