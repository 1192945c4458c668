import { useEffect } from 'react';
import { useLatest } from '../code/use-code-mirror.js';

/** Keys and the clipboard do not act on the canvas while a panel or dialog has the focus. */
export function isInPanelOrDialog({ target }: Event): boolean {
  return target instanceof Element && target.closest('.side-panel, dialog') !== null;
}

export function useDocumentEvent<Name extends keyof DocumentEventMap>(
  name: Name,
  listener: (event: DocumentEventMap[Name]) => void,
): void {
  const latest = useLatest(listener);
  useEffect(() => {
    const aborter = new AbortController();
    document.addEventListener(name, (event) => latest.current(event), { signal: aborter.signal });
    return () => aborter.abort();
  }, []);
}

/** Binds keys by names such as `delete` or `mod+shift+z`. With `anywhere` they also work in a field. */
export function useKeys(keys: Record<string, (() => void) | false>, { anywhere = false } = {}): void {
  useDocumentEvent('keydown', (event) => {
    const isMod = event.ctrlKey || event.metaKey;
    const action = keys[`${isMod ? 'mod+' : ''}${isMod && event.shiftKey ? 'shift+' : ''}${event.key?.toLowerCase()}`];
    if (!action || event.altKey || document.querySelector('dialog[open]') || (!anywhere && isInPanelOrDialog(event)))
      return;
    event.preventDefault();
    action();
  });
}
