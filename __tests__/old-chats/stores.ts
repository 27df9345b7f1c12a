/** As a store that follows the docs of 0.2.0: it gives the whole log, whatever it is asked for. */
export const wholeOnly = (store) => ({ load: (id) => store.load(id), append: store.append });

/** The store, with a count of what passes through it. `take` gives the counts, and starts them again. */
export function metered(store) {
  const sizeOf = (entries) => entries.reduce((sum, entry) => sum + JSON.stringify(entry).length, 0);
  const none = () => ({ loads: 0, read: 0, appends: 0, written: 0, snapshots: 0 });
  let counts = none();
  return {
    async load(id, range) {
      const entries = await store.load(id, range);
      counts.loads++;
      counts.read += sizeOf(entries);
      return entries;
    },
    async append(id, seq, entry) {
      await store.append(id, seq, entry);
      counts.appends++;
      counts[entry.snapshot ? "snapshots" : "written"] += sizeOf([entry]);
    },
    take() {
      const taken = counts;
      counts = none();
      return taken;
    },
  };
}
