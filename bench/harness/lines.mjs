import { OURS } from "../contestants/index.mjs";
import { quantity } from "./markdown.mjs";
import { score } from "./score.mjs";

/** A line for each row that was measured: its figures as text by contestant, our ratio, and the verdict. */
export function linesOf(results) {
  return results.flatMap(({ measure, entries }) =>
    measure.rows.flatMap((row) => {
      const oursOnly = Boolean(measure.oursOnly || row.oursOnly);
      const shown = entries.filter(({ contestant }) => !oursOnly || contestant.id === OURS);
      return shown.length > 0 ? { row, oursOnly, ...cellsOf(row, shown) } : [];
    }),
  );
}

function cellsOf(row, entries) {
  const { medians, ratio, verdict } = score(row, entries);
  const textOf = (id) => (medians.has(id) ? quantity(medians.get(id), row.unit) : "");
  const figureOf = ({ contestant: { id }, problem }) => [id, problem ?? textOf(id)];
  return {
    figures: new Map(entries.map(figureOf)),
    // Rounded up, so that a miss never prints as its limit.
    ratio: ratio && row.max === undefined ? (Math.ceil(ratio * 100) / 100).toFixed(2) : "",
    verdict,
  };
}
