// The rows of the measure that have a limit, and their figures. A case that did not finish counts as infinite.
import { quantity } from "../harness/markdown.mjs";
import { AGES, APPROVALS, HEAP_MB, STEP_COUNTS } from "./settings.mjs";

const [YOUNG, OLD, OLDEST] = AGES;
const GROWTHS = { bytesRead: "bytes read", readUnits: "read units", writeUnits: "write units", cpuMs: "CPU" };

export const ROWS = [
  ...Object.entries(GROWTHS).map(([figure, name]) => ({
    figure,
    label: `A turn at ${quantity(OLD)} turns over one at ${YOUNG}, at worst: ${name}`,
    max: 2,
  })),
  {
    figure: "unfinished",
    label: `Cases at ${quantity(OLDEST)} turns that fail in a ${HEAP_MB} MB heap`,
    max: 0,
  },
  { figure: "snapshots", label: "Bytes written with snapshots over those without, at worst", max: 2 },
  { figure: "steps", label: `CPU of a step in a post of ${STEP_COUNTS.many} over one of ${STEP_COUNTS.few}` },
  { figure: "approvals", label: `CPU of the last of ${APPROVALS} approvals over the first, at worst` },
];

export const snapshotFactor = ({ bytes, snapshotBytes }) => bytes / (bytes - snapshotBytes);

export function figuresOf({ cases, stages, steps, approvals }) {
  const tallies = [...stages.map(({ log }) => log), ...cases.flatMap(({ written }) => written ?? [])];
  const approvalGrowth = ({ problem, firstMs, lastMs }) => (problem ? Infinity : lastMs / firstMs);
  return {
    ...Object.fromEntries(Object.keys(GROWTHS).map((figure) => [figure, worstGrowth(cases, figure)])),
    unfinished: cases.filter(({ age, problem }) => age === OLDEST && problem).length,
    snapshots: Math.max(...tallies.map(snapshotFactor)),
    steps: steps.few.problem || steps.many.problem ? Infinity : steps.many.stepMs / steps.few.stepMs,
    approvals: Math.max(...Object.values(approvals).map(approvalGrowth)),
  };
}

function worstGrowth(cases, figure) {
  const at = (wanted) => cases.filter(({ age }) => age === wanted);
  const growths = at(OLD).flatMap((old, index) => {
    const young = at(YOUNG)[index];
    if (old.problem || young.problem) return Infinity;
    return figure in old.perTurn ? old.perTurn[figure] / young.perTurn[figure] : [];
  });
  return Math.max(...growths);
}
