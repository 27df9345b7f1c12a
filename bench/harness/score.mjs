import { OURS } from "../contestants/index.mjs";

/** One row's median for each contestant, our ratio to the best peer, and whether the row's limit holds. */
export function score(row, entries) {
  const medians = new Map(
    entries
      .filter(({ problem, samples }) => !problem && samples[0][row.figure] !== undefined)
      .map(({ contestant, samples }) => [contestant.id, median(samples.map((sample) => sample[row.figure]))]),
  );
  const ours = medians.get(OURS);
  const peers = entries.filter(({ contestant }) => row.against?.includes(contestant.id) ?? contestant.peer);
  const peerMedians = peers.flatMap(({ contestant }) => medians.get(contestant.id) ?? []);
  // A peer that failed might have been the best.
  const comparable = ours !== undefined && peerMedians.length > 0 && !peers.some((entry) => entry.failed);
  const ratio = comparable ? ours / Math.min(...peerMedians) : undefined;
  const unfinished = entries.some(({ contestant, problem }) => contestant.id === OURS && problem);
  return { medians, ratio, verdict: unfinished ? "miss" : verdictOf(row, ours, ratio) };
}

function verdictOf({ max, maxRatio }, ours, ratio) {
  const [value, limit] = maxRatio === undefined ? [ours, max] : [ratio, maxRatio];
  if (value === undefined || limit === undefined) return "";
  return value <= limit ? "pass" : "miss";
}

function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
}
