import type { ReactNode } from 'react';
import { useTitle } from '../shell/router.js';

/** The page scrolls under its heading. A page that fills the window uses `.workspace` instead. */
export function Page({
  title,
  actions,
  tabs,
  children,
}: {
  title: string;
  actions?: ReactNode;
  tabs?: ReactNode;
  children: ReactNode;
}): ReactNode {
  useTitle(title);
  return (
    <div className="workspace">
      <header className="toolbar">
        <h1 className="grow">{title}</h1>
        {actions}
      </header>
      {tabs}
      {/* A page with no control in it must still scroll by the keyboard. */}
      <div className="page stack" tabIndex={0}>
        {children}
      </div>
    </div>
  );
}
