import { RESULT_MARK, TOOLS } from "../workload/tools.mjs";
import { FACT, FACT_LABEL } from "./job.mjs";

const LONG_BYTES = 100 * 1024;

/** Gives the catalogue's tools a `run`, and lists in `ran` the calls that reach one. */
export function runnableTools(catalogue, job) {
  const ran = [];
  const tools = catalogue.map((tool) => ({
    ...tool,
    async run(input) {
      const isLong = job[ran.length]?.isLong;
      ran.push({ name: tool.name, input });
      return isLong ? longLog() : TOOLS[0].run(input);
    },
  }));
  return { tools, ran };
}

/** Lines of text, with the fact in the middle, where no preview shows it. */
function longLog() {
  const half = (first) => {
    const lineAt = (_, index) =>
      `Entry ${first + index}: the parcel was scanned and sent on to the next depot.\n`;
    return Array.from({ length: 1000 }, lineAt)
      .join("")
      .slice(0, LONG_BYTES / 2);
  };
  const end = `\n${RESULT_MARK}`;
  return `${half(1000)}\n${FACT_LABEL}: ${FACT}\n${half(2000)}`.slice(0, LONG_BYTES - end.length) + end;
}
