import type { Container } from "./json-forms.js";

/** A value, with the way to it. The key of the outermost value is its whole path. */
export interface Place {
  value: unknown;
  key: string | number;
  parent: Place | undefined;
}

/** A container that is being read. */
export interface Visit {
  place: Place;
  container: Container;
  membersRead: number;
}

export function memberAt({ place, container }: Visit, index: number): Place {
  const key = container.keys?.[index] ?? index;
  return { value: (container.members as Record<PropertyKey, unknown>)[key], key, parent: place };
}

/** The key that `JSON.stringify` would hand to the value's `toJSON`. */
export function jsonKeyOf({ key, parent }: Place): string | number {
  return parent ? key : "";
}

/** Such as `result.orders[2]["line items"]`. */
export function pathOf(place: Place): string {
  const steps: string[] = [];
  let current = place;
  while (current.parent) {
    const { key } = current;
    const isName = typeof key === "string" && /^[A-Za-z_$][\w$]*$/.test(key);
    steps.push(isName ? `.${key}` : `[${JSON.stringify(key)}]`);
    current = current.parent;
  }
  return current.key + steps.reverse().join("");
}
