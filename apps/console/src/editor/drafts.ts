/** A draft is uncommitted text, with the version that it began from. */
export interface Draft {
  text: string;
  base: number;
}

const prefixOf = (organisation: string): string => `eddy.draft/${organisation}/`;

export function draftNames(organisation: string): string[] {
  const prefix = prefixOf(organisation);
  return Object.keys(localStorage).flatMap((key) => (key.startsWith(prefix) ? key.slice(prefix.length) : []));
}

export function loadDraft(organisation: string, flow: string): Draft | undefined {
  const stored = localStorage.getItem(prefixOf(organisation) + flow);
  return stored === null ? undefined : (JSON.parse(stored) as Draft);
}

/** Throws if the browser's storage is full. */
export function saveDraft(organisation: string, flow: string, draft: Draft | undefined): void {
  if (draft === undefined) localStorage.removeItem(prefixOf(organisation) + flow);
  else localStorage.setItem(prefixOf(organisation) + flow, JSON.stringify(draft));
}
