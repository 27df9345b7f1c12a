import { SUMMARY_MARK } from "./model.mjs";

export const isSnapshot = (entry) => entry.snapshot !== undefined;

/** Counts what a stretch of a log holds. */
export class LogTally {
  entries = 0;
  bytes = 0;
  snapshots = 0;
  snapshotBytes = 0;
  summaries = 0;

  add(entry, text = JSON.stringify(entry)) {
    const bytes = Buffer.byteLength(text);
    this.entries++;
    this.bytes += bytes;
    if (isSnapshot(entry)) {
      this.snapshots++;
      this.snapshotBytes += bytes;
    } else if (text.includes(SUMMARY_MARK)) {
      this.summaries++;
    }
  }
}
