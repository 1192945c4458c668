import { useEffect, useState } from 'react';
import type { Flow } from '#libs/client';
import { useSession } from '../shell/session.js';
import { useSignal } from '../shell/signal.js';
import { toast } from '../ui/toasts.js';
import type { Drafts } from './drafts.js';
import { TextHistory, type Edition } from './text/text-history.js';

/** A working copy is a flow's text as it is being edited, with the version that it began from. */
export interface WorkingCopy extends Edition {
  name: string;
  history: TextHistory;
  drafts: Drafts;
  isChanged: boolean;
}

/** Gives the text of a version, with the line ends that the editor works in. */
export function sourceOf(flow: Flow | undefined): string {
  return flow?.source.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n') ?? '';
}

export function useWorkingCopy(name: string, first: Edition, drafts: Drafts): WorkingCopy {
  const { can } = useSession();
  const [history] = useState(() => new TextHistory(first));
  const { text, base } = useSignal(history);
  const isChanged = text !== sourceOf(base);

  useEffect(() => {
    if (!can('admin')) return;
    const draft = { text, base: base?.version ?? 0 };
    try {
      // The first text may be a draft from before a reload, whose shared copy this editor now takes over.
      if (text === first.text) drafts.forget(draft);
      drafts.save(isChanged ? draft : undefined);
    } catch {
      toast("The browser's storage is full, so a reload would lose these changes. Commit them.", 'danger');
    }
  }, [text, base]);
  return { name, text, base, history, drafts, isChanged };
}
