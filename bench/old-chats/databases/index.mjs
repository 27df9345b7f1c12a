// A database gives:
// - `store`, the library's own, and `traffic`, the running totals of what that store has asked of it;
// - `create()`, which makes the table;
// - `copyIn(id, entries)`, which writes `{ seq, text }`s in bulk, and `cutBack(id, length)`, which removes later ones.

export async function openDatabase({ id, url }) {
  const { open } = await import(`./${id}.mjs`);
  return open(url);
}
