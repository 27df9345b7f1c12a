import type { FormReader } from "./json-forms.js";
import { jsonKeyOf, memberAt, pathOf, type Place, type Visit } from "./json-places.js";
import { liveKindOf, LiveThingError } from "./live-things.js";

/** How many members of one container are read before the next has its turn. */
const MEMBERS_PER_TURN = 256;

/**
 * Throws if there is a live thing among the first `maxMembers` members around the given places. The search is
 * breadth first, so that a long list cannot hide what stands beside it.
 */
export function refuseLiveThings(places: Place[], reader: FormReader, maxMembers: number): void {
  const queue: (Place | Visit)[] = [...places];
  const seen = new Set(places.map(({ value }) => value));
  let membersLeft = maxMembers;

  reader.startWalk();
  for (const waiting of queue) {
    const visit = "container" in waiting ? waiting : open(waiting, reader);
    if (!visit) continue;
    const { size } = visit.container;
    const endOfTurn = Math.min(visit.membersRead + MEMBERS_PER_TURN, size);
    while (visit.membersRead < endOfTurn) {
      if (membersLeft-- <= 0) return;
      const member = memberAt(visit, visit.membersRead++);
      if (typeof member.value !== "object" || seen.has(member.value)) continue;
      const kind = liveKindOf(member.value);
      if (kind) throw new LiveThingError(pathOf(member), kind);
      seen.add(member.value);
      queue.push(member);
    }
    if (visit.membersRead < size) queue.push(visit);
  }
}

/** This can cost as much as the container is wide, so it waits for the container's turn. */
function open(place: Place, reader: FormReader): Visit | undefined {
  const form = reader.formOf(place.value, jsonKeyOf(place));
  if (form.type === "live") throw new LiveThingError(pathOf(place), form.kind);
  return form.type === "container" ? { place, container: form, membersRead: 0 } : undefined;
}
