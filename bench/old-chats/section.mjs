import { quantity, table } from "../harness/markdown.mjs";
import { snapshotFactor } from "./limits.mjs";
import { APPROVALS, ENTRY_POINT_NAMES, STEP_COUNTS } from "./settings.mjs";

const kilobytes = (bytes) => quantity(bytes / 1024, "KB");
const milliseconds = (ms) => quantity(ms, "ms");
const countIfAny = (count) => (count === undefined ? "" : quantity(count));

const TURN_COLUMNS = {
  Read: ({ perTurn }) => kilobytes(perTurn.bytesRead),
  Written: ({ perTurn }) => kilobytes(perTurn.bytesWritten),
  Requests: ({ perTurn }) => quantity(perTurn.requests),
  "Read units": ({ perTurn }) => countIfAny(perTurn.readUnits),
  "Write units": ({ perTurn }) => countIfAny(perTurn.writeUnits),
  CPU: ({ perTurn }) => milliseconds(perTurn.cpuMs),
  "Turns, summaries": ({ turns, written }) => `${turns}, ${written.summaries}`,
};

export function sectionOf({ cases, stages, steps, approvals }) {
  return [
    "## Old chats",
    "The mean cost of a turn, by the age of the chat in turns. The last column is what the mean spans.",
    turnsTable(cases),
    "The chat's whole log at each age:",
    logTable(stages),
    "Within one long turn:",
    longTurnTable(steps, approvals),
  ];
}

function turnsTable(cases) {
  const rowOf = (measured) => [
    measured.database,
    `\`${measured.entryPointName}\``,
    quantity(measured.age),
    ...Object.values(TURN_COLUMNS).map((cellOf) => measured.problem ?? cellOf(measured)),
  ];
  const byEntryPoint = ENTRY_POINT_NAMES.flatMap((name) =>
    cases.filter(({ entryPointName }) => entryPointName === name),
  );
  return table(["Database", "Through", "Age", ...Object.keys(TURN_COLUMNS)], byEntryPoint.map(rowOf));
}

function logTable(stages) {
  const rowOf = ({ age, log }) => [
    ...[age, log.entries, log.summaries, log.snapshots].map((count) => quantity(count)),
    quantity(log.bytes / 2 ** 20, "MB"),
    quantity(snapshotFactor(log)),
  ];
  const header = ["Age", "Entries", "Summaries", "Snapshots", "Size", "Over its size with no snapshots"];
  return table(header, stages.map(rowOf));
}

function longTurnTable(steps, approvals) {
  const row = (label, figures, name) => [label, figures.problem ?? milliseconds(figures[name])];
  const stepRows = Object.entries(STEP_COUNTS).map(([length, count]) =>
    row(`A step in a browser post of ${count} tool steps`, steps[length], "stepMs"),
  );
  const approvalRows = Object.entries(approvals).flatMap(([name, figures]) => [
    row(`One of the first of ${APPROVALS} approvals, \`${name}\``, figures, "firstMs"),
    row(`One of the last, \`${name}\``, figures, "lastMs"),
    row(`The very last, which runs the calls, \`${name}\``, figures, "closingMs"),
  ]);
  return table(["Work", "CPU"], [...stepRows, ...approvalRows]);
}
