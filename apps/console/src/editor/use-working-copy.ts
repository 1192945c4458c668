import { useEffect, useState } from 'react';
import type { Flow } from '#libs/client';
import { useSession } from '../shell/session.js';
import { useSignal } from '../shell/signal.js';
import { toast } from '../ui/toasts.js';
import { saveDraft } from './drafts.js';
import { TextHistory } from './text/text-history.js';

/** A working copy is a flow's text as it is being edited, with the version that it began from. */
export interface WorkingCopy {
  name: string;
  text: string;
  history: TextHistory;
  /** The base is undefined until the first commit. */
  base: Flow | undefined;
  isChanged: boolean;
  /** Makes another version the base, and replaces the text. */
  rebase: (base: Flow, text: string) => void;
}

/** Gives the text of a version, with the line ends that the editor works in. */
export function sourceOf(flow: Flow | undefined): string {
  return flow?.source.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n') ?? '';
}

export function useWorkingCopy(name: string, first: { base: Flow | undefined; text: string }): WorkingCopy {
  const { identity, can } = useSession();
  const [history] = useState(() => new TextHistory(first.text));
  const [base, setBase] = useState(first.base);
  const text = useSignal(history);
  const isChanged = text !== sourceOf(base);

  useEffect(() => {
    if (!can('admin')) return;
    try {
      saveDraft(identity.organisation, name, isChanged ? { text, base: base?.version ?? 0 } : undefined);
    } catch {
      toast("The browser's storage is full, so a reload would lose these changes. Commit them.", 'danger');
    }
  }, [text, base]);

  function rebase(flow: Flow, newText: string): void {
    setBase(flow);
    history.record(newText);
  }
  return { name, text, history, base, isChanged, rebase };
}
