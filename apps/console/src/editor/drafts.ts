import { uniqueId } from '../unique-id.js';

/** A draft is uncommitted text, with the version that it began from. */
export interface Draft {
  text: string;
  base: number;
  saved_at?: string;
}

const prefixOf = (organisation: string): string => `eddy.draft/${organisation}/`;

/** Names the flows that any tab has a draft of. */
export function draftNames(organisation: string): string[] {
  const prefix = prefixOf(organisation);
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(prefix));
  return [...new Set(keys.map((key) => key.slice(prefix.length).split('/')[0]!))];
}

/**
 * Keeps one editor's draft of a flow. The tab's own storage carries the draft through a reload. A copy in the storage that
 * all tabs share outlives the tab, and other tabs are only offered that copy.
 */
export class Drafts {
  private readonly key: string;
  private readonly copyKey: string;

  constructor(organisation: string, flow: string) {
    this.key = prefixOf(organisation) + flow;
    this.copyKey = `${this.key}/${uniqueId()}`;
  }

  own(): Draft | undefined {
    return read(sessionStorage, this.key);
  }

  /** Gives the drafts of other tabs, open or closed, with the newest first. */
  others(): Draft[] {
    return this.otherKeys()
      .map((key) => read(localStorage, key)!)
      .sort((a, b) => (b.saved_at ?? '').localeCompare(a.saved_at ?? ''));
  }

  /** Throws if the browser's storage is full. */
  save(draft: Draft | undefined): void {
    if (draft === undefined) {
      sessionStorage.removeItem(this.key);
      return localStorage.removeItem(this.copyKey);
    }
    const stored = JSON.stringify({ ...draft, saved_at: new Date().toISOString() });
    sessionStorage.setItem(this.key, stored);
    localStorage.setItem(this.copyKey, stored);
  }

  /** Removes the shared copies of this text. A tab that is still open keeps its own. */
  forget({ text }: Draft): void {
    for (const key of this.otherKeys()) if (read(localStorage, key)!.text === text) localStorage.removeItem(key);
  }

  private otherKeys(): string[] {
    return Object.keys(localStorage).filter((key) => `${key}/`.startsWith(`${this.key}/`) && key !== this.copyKey);
  }
}

function read(storage: Storage, key: string): Draft | undefined {
  const stored = storage.getItem(key);
  return stored === null ? undefined : (JSON.parse(stored) as Draft);
}
