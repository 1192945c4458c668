import type { PositionedBatch } from '#libs/event-store';
import { parseStream, rootOf } from '#libs/runtime';

/** The value of a message in the events topic: consecutive events of one stream. */
export interface EventsMessage extends PositionedBatch {
  format: typeof FORMAT;
  /** It rises when the store is restored from a backup, after which positions and revisions are used again. */
  epoch: number;
  kind: string;
  organisation: string;
  /** For the kinds `run` and `inbox`. */
  run?: string;
}

const FORMAT = 1;
/** No other stream is published, since the rest hold keys, secrets and flows. */
const KINDS = new Set(['run', 'inbox', 'gate', 'event']);
/** In about as many characters of JSON. An event has few fields that can grow, so it stays well under 1 MiB. */
const FIELD_SIZE_MAX = 8192;
const TEXT_KEPT = 2048;
const MESSAGE_BYTES = 256 * 1024;
/** Mappings of Eddy's own, whose small fields are kept when another is too large. */
const OPENED = new Set(['ending', 'stop', 'error', 'parent', 'gates']);

/** The store gives one object for every use of a large value, which is then measured once. */
const oversize = new WeakSet<object>();

/** The messages for one append, if its stream is published. */
export function* messagesOf(batch: PositionedBatch, epoch = 0): Generator<{ key: string; value: Buffer }> {
  const { stream, position, version } = batch;
  const { kind, organisation, name } = parseStream(stream);
  if (!KINDS.has(kind)) return;
  const run = kind === 'run' || kind === 'inbox' ? name : undefined;
  const key = run === undefined ? stream : rootOf(run);

  let { after } = batch;
  let texts: string[] = [];
  let bytes = 0;
  const take = (): { key: string; value: Buffer } => {
    const head = { format: FORMAT, epoch, kind, organisation, run, stream, position, after, version };
    const value = Buffer.from(`${JSON.stringify(head).slice(0, -1)},"events":[${texts.join(',')}]}`);
    [after, texts, bytes] = [after + texts.length, [], 0];
    return { key, value };
  };
  for (const event of batch.events) {
    const text = JSON.stringify(shortened(event));
    const size = Buffer.byteLength(text) + 1;
    if (bytes > 0 && bytes + size > MESSAGE_BYTES) yield take();
    texts.push(text);
    bytes += size;
  }
  if (bytes > 0) yield take();
}

/** Gives nothing for what someone else has put in the topic. */
export function readMessage(value: Buffer | null): EventsMessage | undefined {
  let message: Partial<EventsMessage> | null;
  try {
    message = JSON.parse(String(value)) as typeof message;
  } catch {
    return undefined;
  }
  const isOurs = message?.format === FORMAT && typeof message.stream === 'string' && Array.isArray(message.events);
  return isOurs ? ({ epoch: 0, ...message } as EventsMessage) : undefined;
}

/** The event with its large fields cut, and their names in `cut`. */
function shortened(event: object): object {
  if (roomAfter(event, FIELD_SIZE_MAX) >= 0) return event;
  const cut: string[] = [];
  const fit = (mapping: object, path: string): object =>
    Object.fromEntries(
      Object.entries(mapping).map(([field, value]: [string, unknown]) => {
        if (roomAfter(value, FIELD_SIZE_MAX) >= 0) return [field, value];
        if (typeof value === 'object' && OPENED.has(field)) return [field, fit(value!, `${path}${field}.`)];
        cut.push(path + field);
        if (typeof value === 'string') return [field, value.slice(0, TEXT_KEPT).replace(/[\ud800-\udbff]$/, '')];
        oversize.add(value as object);
        return [field, null];
      }),
    );
  const fitted = fit(event, '');
  return cut.length > 0 ? { ...fitted, cut } : fitted;
}

/** What is left of `room` once the value is in it. It stops as soon as that is below zero. */
function roomAfter(value: unknown, room: number): number {
  if (typeof value === 'string') return room - value.length - 3;
  if (typeof value !== 'object' || value === null) return room - 5;
  if (oversize.has(value)) return -1;
  const keys = Array.isArray(value) ? value.keys() : Object.keys(value);
  room -= 2;
  for (const key of keys) {
    if (room < 0) break;
    room = roomAfter((value as Record<string, unknown>)[key], typeof key === 'string' ? room - key.length - 3 : room);
  }
  return room;
}
