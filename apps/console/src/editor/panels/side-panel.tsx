import { useEffect, useRef, type ComponentProps, type FocusEvent, type ReactNode } from 'react';

/** A side panel takes the focus when the focused field goes away, so that the next key does not act on the canvas. */
export function SidePanel(props: ComponentProps<'aside'>): ReactNode {
  const panel = useRef<HTMLElement>(null);
  const focused = useRef<Element>(undefined);
  useEffect(() => {
    const observer = new MutationObserver(() => {
      if (focused.current?.isConnected === false && document.activeElement === document.body) panel.current?.focus();
    });
    observer.observe(panel.current!, { childList: true, subtree: true });
    return () => observer.disconnect();
  }, []);
  function forget({ target }: FocusEvent): void {
    // A field that is being removed may lose the focus first.
    queueMicrotask(() => {
      if (focused.current === target && target.isConnected) focused.current = undefined;
    });
  }
  return (
    <aside
      ref={panel}
      className="side-panel"
      tabIndex={-1}
      onFocus={({ target }) => (focused.current = target)}
      onBlur={forget}
      {...props}
    />
  );
}
