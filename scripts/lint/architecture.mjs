// An ESLint plugin that holds the shape of lib/, which docs/architecture.md describes.
import { join, relative, sep } from "node:path";
import { importChain, isPublic, resolveImport } from "./imports.mjs";

const CORE = ["run/", "bedrock/", "journal/", "view/", "tools/", "history/"];

/** Imports point one way. Each folder may import its own files, and those named here. */
const MAY_IMPORT = {
  "support/": [],
  "tools/": ["support/"],
  "history/": ["support/"],
  "view/": ["history/", "support/"],
  "journal/": ["view/", "history/", "support/"],
  "bedrock/": ["view/", "support/"],
  "run/": [...CORE, "support/"],
  "integrations/": ["index.ts", ...CORE, "support/"],
  // The endpoint's rules judge the repairs, so they may not share code with them.
  "testing/": ["bedrock/client/client.ts", "support/abort.ts", "support/values.ts"],
  "index.ts": [...CORE, "support/"],
};
/** What a folder may take types from, and no code. */
const MAY_IMPORT_TYPES = { "testing/": ["journal/store.ts"] };
const PUBLIC_NAMES_ONLY = ["integrations/"];
const TYPES_ONLY_FROM_SDK = ["support/", "tools/", "history/", "view/", "journal/"];

const isIn = (file, places) => places.some((place) => file.startsWith(place));

function folderOrder({ file, target, specifier, node }) {
  if (/^converse-tools(\/|$)/.test(specifier)) return "Import the library's own files by a relative path.";
  if (!target) return undefined;
  const folder = Object.keys(MAY_IMPORT).find((place) => file.startsWith(place));
  if (!folder) return "Give this file's folder a place in scripts/lint/architecture.mjs.";
  if (isIn(target, MAY_IMPORT_TYPES[folder] ?? [])) {
    return takesOnlyTypes(node) ? undefined : `${folder} may take only types from ${target}.`;
  }
  const allowed = [folder, ...MAY_IMPORT[folder]];
  return isIn(target, allowed) ? undefined : `${folder} may import only from ${allowed.join(", ")}.`;
}

function noCircle({ lib, file, target }) {
  const chain = target && importChain(lib, target, file);
  return chain && `These files import each other in a circle: ${[file, ...chain].join(" > ")}.`;
}

function publicNamesOnly({ lib, file, target, node }) {
  if (!target || !isIn(file, PUBLIC_NAMES_ONLY) || !isIn(target, CORE)) return undefined;
  const hidden = namesTaken(node).filter((name) => !isPublic(lib, target, name));
  if (hidden.length === 0) return undefined;
  return `Use only what index.ts exports, as a user would. It does not export ${hidden.join(", ")} from ${target}.`;
}

function sdkTypesOnly({ file, specifier, node }) {
  if (!isIn(file, TYPES_ONLY_FROM_SDK) || !/^@(aws-sdk|smithy)\//.test(specifier)) return undefined;
  return takesOnlyTypes(node) ? undefined : "Take only types from the SDK here.";
}

/** "*" stands for a whole module. */
function namesTaken({ specifiers }) {
  if (!specifiers?.length) return ["*"];
  return specifiers.map(
    ({ type, imported, local }) => (type === "ExportSpecifier" ? local : imported)?.name ?? "*",
  );
}

function takesOnlyTypes(node) {
  const isType = ({ importKind, exportKind }) => importKind === "type" || exportKind === "type";
  if (node.type === "TSImportType" || isType(node)) return true;
  return node.specifiers?.length > 0 && node.specifiers.every(isType);
}

/** A rule that asks `faultOf` about each import of a file, in any of its forms. */
function importRule(faultOf) {
  return {
    create(context) {
      const lib = join(context.cwd, "lib");
      const file = relative(lib, context.filename).replaceAll(sep, "/");
      function check(node) {
        const specifier = node.source?.value;
        if (typeof specifier !== "string") return;
        const message = faultOf({ lib, file, node, specifier, target: resolveImport(file, specifier) });
        if (message) context.report({ node, message });
      }
      return {
        ImportDeclaration: check,
        ImportExpression: check,
        ExportNamedDeclaration: check,
        ExportAllDeclaration: check,
        TSImportType: check,
      };
    },
  };
}

export default {
  rules: {
    "folder-order": importRule(folderOrder),
    "no-circle": importRule(noCircle),
    "public-names-only": importRule(publicNamesOnly),
    "sdk-types-only": importRule(sdkTypesOnly),
  },
};
