import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** One conversation, with a file for each entry, so that what is not read takes no memory. */
export const fileStore = (folder) => ({
  async load(_id, { last = Infinity, from = 0, to = Infinity } = {}) {
    const seqs = [...readdirSync(folder).keys()].slice(from, to).slice(-last);
    return seqs.map((seq) => JSON.parse(readFileSync(join(folder, `${seq}`), "utf8")));
  },
  async append(_id, seq, entry) {
    writeFileSync(join(folder, `${seq}`), JSON.stringify(entry), { flag: "wx" });
  },
});
