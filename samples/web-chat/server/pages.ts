// Serves what Vite built.
import { readFile } from "node:fs/promises";
import { extname, join } from "node:path";
import { HttpError } from "./http.js";

const BUILT = join(__dirname, "../page/dist");
const TYPES: Record<string, string> = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css" };

export async function getPage(path: string): Promise<Response> {
  const file = path === "/" || path === "/manager" ? "/index.html" : path;
  const type = TYPES[extname(file)];
  const isOurs = /^\/(index|assets\/[\w-]+)\.\w+$/.test(file);
  const text = isOurs && (await readFile(join(BUILT, file), "utf8").catch(() => undefined));
  if (!type || !text) throw new HttpError(404, "Not found.");
  return new Response(text, { headers: { "content-type": `${type}; charset=utf-8` } });
}
