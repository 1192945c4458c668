import { CircleAlert, CircleCheck, X } from 'lucide-react';
import { useEffect, useRef, type ReactNode } from 'react';
import { Signal, useSignal } from '../shell/signal.js';
import { IconButton } from './button.js';

interface Toast {
  id: number;
  text: string;
  tone: 'success' | 'neutral' | 'danger';
}

const SHOWN_MS = { success: 3500, neutral: 3500, danger: 10_000 };

const toasts = new Signal<Toast[]>([]);
let lastId = 0;

export function toast(text: string, tone: Toast['tone'] = 'success'): void {
  const id = ++lastId;
  toasts.set([...toasts.get().filter((other) => other.text !== text), { id, text, tone }]);
  setTimeout(() => dismiss(id), SHOWN_MS[tone]);
}

function dismiss(id: number): void {
  toasts.set(toasts.get().filter((other) => other.id !== id));
}

export function Toasts(): ReactNode {
  const shown = useSignal(toasts);
  const list = useRef<HTMLDivElement>(null);
  // Reopening the popover puts it above a dialog that has opened since.
  useEffect(() => {
    list.current!.togglePopover(false);
    list.current!.togglePopover(true);
  }, [shown]);
  return (
    <div ref={list} className="toasts" popover="manual" aria-live="polite">
      {shown.map(({ id, text, tone }) => (
        <div key={id} className="toast" data-tone={tone}>
          {tone === 'success' ? <CircleCheck size={16} /> : <CircleAlert size={16} />}
          <span className="grow">{text}</span>
          <IconButton icon={X} label="Dismiss" onClick={() => dismiss(id)} />
        </div>
      ))}
    </div>
  );
}
