import { X } from 'lucide-react';
import { useLayoutEffect, useRef, type ReactNode } from 'react';
import { IconButton } from './button.js';

interface DialogProps {
  title: string;
  onClose: () => void;
  /** Called by Enter and by a `type="submit"` button, once the fields are valid. */
  onSubmit?: () => void;
  /** The buttons at the foot. */
  actions?: ReactNode;
  wide?: boolean;
  children: ReactNode;
}

/** Modal, and open for as long as it is rendered. */
export function Dialog({ title, onClose, onSubmit, actions, wide, children }: DialogProps): ReactNode {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const element = dialog.current!;
    element.showModal();
    element.querySelector<HTMLElement>('.dialog-body :is(input, select, textarea), [type=submit]')?.focus();
    // Closing it before it is removed gives the focus back.
    return () => element.close();
  }, []);
  return (
    <dialog ref={dialog} aria-label={title} data-wide={wide || undefined} onCancel={onClose}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          onSubmit?.();
        }}
      >
        <header>
          <h2>{title}</h2>
          <IconButton icon={X} label="Close" onClick={onClose} />
        </header>
        <div className="dialog-body stack">{children}</div>
        {actions && <footer>{actions}</footer>}
      </form>
    </dialog>
  );
}
