import { useMutation } from '@tanstack/react-query';
import { useRef, type ReactNode } from 'react';
import { ApiError } from '#libs/client';
import { Action } from '../runs/parts.js';
import { queryClient } from '../shell/queries.js';
import { Button } from '../ui/button.js';
import { Dialog } from '../ui/dialog.js';
import { Notice } from '../ui/states.js';

interface ActionDialogProps {
  title: string;
  /** This is the text of the button that acts. */
  verb: string;
  isFinal?: boolean;
  disabled?: boolean;
  act: () => Promise<unknown>;
  /** Without this, the dialog closes when the action has succeeded. */
  staysOpen?: boolean;
  onClose: () => void;
  children: ReactNode;
}

/** Sends one change to the server, once. A refusal shows in the dialog, which keeps what was typed. */
export function ActionDialog(props: ActionDialogProps): ReactNode {
  const { title, verb, isFinal, disabled, act, staysOpen, onClose, children } = props;
  // A second press may come before the button is drawn as busy.
  const isSent = useRef(false);
  const { mutate, isPending, error } = useMutation({
    mutationFn: act,
    // The change may have been made even if its reply was lost.
    onSettled: () => void queryClient.invalidateQueries(),
    gcTime: 0,
  });
  function send(): void {
    if (isSent.current) return;
    isSent.current = true;
    mutate(undefined, { onSuccess: staysOpen ? undefined : onClose, onSettled: () => (isSent.current = false) });
  }
  const actions = (
    <>
      <Button disabled={isPending} onClick={onClose}>
        Cancel
      </Button>
      <Action key={verb} type="submit" variant={isFinal ? 'danger' : 'primary'} busy={isPending} disabled={disabled}>
        {verb}
      </Action>
    </>
  );
  return (
    <Dialog title={title} actions={actions} onSubmit={send} onClose={onClose}>
      {children}
      {error && (
        <Notice tone="danger">
          {error.message}
          {error instanceof ApiError && error.status === 0 && ' The change may have been made all the same.'}
        </Notice>
      )}
    </Dialog>
  );
}
