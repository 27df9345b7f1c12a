import type { MouseEvent } from "react";

/** For an element whose buttons go once they are pressed, which would drop the focus at the top of the page. */
export function focusContainer({ currentTarget }: MouseEvent<HTMLElement>): void {
  currentTarget.focus({ preventScroll: true });
}
