import type { EventStore } from '#libs/event-store';

export const DEFAULT_ORGANISATION = 'default';

/** A stream is `KIND` or `KIND-NAME`. In any organisation but the first it is `KIND-ORGANISATION/NAME`. */
export function streamIn(organisation: string, stream: string): string {
  return organisation === DEFAULT_ORGANISATION
    ? stream
    : stream.replace(/^([a-z]+)-?/, (_, kind) => `${kind}-${organisation}/`);
}

export function parseStream(stream: string): { kind: string; organisation: string; name: string } {
  const dash = stream.indexOf('-');
  if (dash < 0) return { kind: stream, organisation: DEFAULT_ORGANISATION, name: '' };
  const slash = stream.indexOf('/', dash);
  const organisation = slash < 0 ? DEFAULT_ORGANISATION : stream.slice(dash + 1, slash);
  return { kind: stream.slice(0, dash), organisation, name: stream.slice(Math.max(dash, slash) + 1) };
}

/** What a runtime needs of a store. */
export interface Streams extends Pick<EventStore, 'append' | 'read' | 'watch'>, Partial<Pick<EventStore, 'trim'>> {
  /** A shared stream in this store takes a checkpoint after about this many events. Tests set it low. */
  checkpointEvents?: number;
}

/** One organisation's streams. No name can reach another's, since a `/` in it becomes a space, which no name has. */
export function organisationStore(store: Streams, organisation: string): Streams {
  const full = (stream: string): string => streamIn(organisation, stream.replaceAll('/', ' '));
  return {
    append: (append) => store.append({ ...append, stream: full(append.stream) }),
    read: (stream, after) => store.read(full(stream), after),
    trim: async (stream, upto) => store.trim?.(full(stream), upto),
    checkpointEvents: store.checkpointEvents,
    watch: (listener) =>
      store.watch((stream) => {
        const parsed = parseStream(stream);
        if (parsed.organisation === organisation) listener(parsed.name ? `${parsed.kind}-${parsed.name}` : parsed.kind);
      }),
  };
}
