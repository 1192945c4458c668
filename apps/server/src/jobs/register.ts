import type { BulkAction } from '#libs/history';
import { SharedStream, type Streams } from '#libs/runtime';

export interface Entry {
  id: string;
  organisation: string;
  action: BulkAction;
  /** When the job was added or, once it is closed, when it was closed. */
  at: number;
  isClosed?: boolean;
}

type RegisterEvent =
  | ({ type: 'job_added' } & Entry)
  | { type: 'job_closed'; id: string; at: number }
  | { type: 'job_forgotten'; id: string };

/** The jobs of every organisation, oldest first. A job is added before its streams begin, and forgotten after they go. */
export class Register extends SharedStream<RegisterEvent> {
  readonly entries = new Map<string, Entry>();

  constructor(store: Streams) {
    super(store, 'jobs');
  }

  protected apply(event: RegisterEvent): void {
    const entry = this.entries.get(event.id);
    if (event.type === 'job_added') this.entries.set(event.id, event);
    else if (event.type === 'job_forgotten') this.entries.delete(event.id);
    else if (entry) this.entries.set(event.id, { ...entry, at: event.at, isClosed: true });
  }
}
