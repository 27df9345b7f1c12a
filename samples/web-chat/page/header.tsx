import type { ReactNode } from "react";

export function Header({ title, children }: { title: string; children: ReactNode }) {
  return (
    <header className="top">
      <span className="logo" aria-hidden>
        S
      </span>
      <h1>
        Steep &amp; Co. <small>{title}</small>
      </h1>
      <nav>{children}</nav>
    </header>
  );
}
