import { X } from 'lucide-react';
import { useLayoutEffect, useRef, type ReactNode } from 'react';
import { IconButton } from './button.js';

interface DialogProps {
  title: string;
  onClose: () => void;
  /** Enter and a `type="submit"` button call this, once the fields are valid. */
  onSubmit?: () => void;
  /** These buttons go in the dialog's footer. */
  actions?: ReactNode;
  wide?: boolean;
  children: ReactNode;
}

/** The dialog is modal, and stays open for as long as it is rendered. */
export function Dialog({ title, onClose, onSubmit, actions, wide, children }: DialogProps): ReactNode {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const element = dialog.current!;
    element.showModal();
    element.querySelector<HTMLElement>('.dialog-body :is(input, select, textarea), [type=submit]')?.focus();
    // Closing the dialog before it is removed restores the focus.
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
