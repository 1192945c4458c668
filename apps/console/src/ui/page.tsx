import type { ReactNode } from 'react';
import { useTitle } from '../shell/router.js';

/** The page scrolls under its heading. A page that fills the window uses `.workspace` instead. */
export function Page({
  title,
  actions,
  children,
}: {
  title: string;
  actions?: ReactNode;
  children: ReactNode;
}): ReactNode {
  useTitle(title);
  return (
    <div className="workspace">
      <header className="toolbar">
        <h1 className="grow">{title}</h1>
        {actions}
      </header>
      <div className="page stack">{children}</div>
    </div>
  );
}
