import { OURS } from "../contestants/index.mjs";
import { linesOf } from "./lines.mjs";
import { quantity } from "./markdown.mjs";

/** Whether each of our own limits holds. It is for whoever works on the library, so it stays out of the report. */
export function limitsSummary(results) {
  const judged = linesOf(results).filter(
    ({ row, verdict }) => verdict && (row.max ?? row.maxRatio) !== undefined,
  );
  if (judged.length === 0) return "\nNo limit was checked.";
  const passed = judged.filter(({ verdict }) => verdict === "pass");
  return [`\nLimits: ${passed.length} of ${judged.length} hold.`, ...judged.map(describe)].join("\n");
}

function describe({ row, figures, ratio, verdict }) {
  const value = ratio ? `ratio ${ratio}` : figures.get(OURS);
  const limit = row.maxRatio ?? quantity(row.max, row.unit);
  return `  ${verdict}  ${row.label}: ${value}, at most ${limit}`;
}
