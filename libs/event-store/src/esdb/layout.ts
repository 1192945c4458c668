import { createHash } from 'node:crypto';
import type { JSONEventData } from '@eventstore/db-client';
import { LRUCache } from 'lru-cache';
import type { StoredEvent } from '../event-store.js';
import type { Link } from '../values/links.js';
import { escapeName, unescapeName } from '../stream-names.js';
import type { Recorded } from './connection.js';

/** The server's limit for one write. */
const WRITE_BYTES_MAX = 1024 * 1024;
/** No event holds more, which bounds a page of them. */
export const EVENT_BYTES_MAX = 256 * 1024;
const STARTS_MAX = 50_000;

/** What the events of one append have in common. */
export interface Header {
  append: string;
  writer: string;
  version: number;
  after: number;
  count: number;
  /** For an append that takes several writes, the hash of the large value that holds all its events. */
  whole?: string;
}

export interface Metadata extends Header {
  index: number;
  links?: Link;
}

export interface Proposed {
  event: JSONEventData;
  /** The event's size, as the server counts it. */
  bytes: number;
}

/** Where things are on the server. */
export class Layout {
  readonly prefix: string;
  readonly valuePrefix: string;
  /** This stream records each deletion and trim, as the server's log shows removed events until it is scavenged. */
  readonly deletions: string;
  /** The server numbers on when a deleted name is used again. These are the revisions where such streams start. */
  private readonly starts = new LRUCache<string, bigint>({ max: STARTS_MAX });

  constructor(namespace: string) {
    this.prefix = `${namespace}-`;
    this.valuePrefix = `${namespace}.value-`;
    this.deletions = `${namespace}.deletions`;
  }

  streamId(stream: string): string {
    return this.prefix + escapeName(stream);
  }

  stream(streamId: string): string {
    return unescapeName(streamId.slice(this.prefix.length));
  }

  /** The server's revision for the event after the first `after`. Too low while the stream's start is unknown. */
  revision(streamId: string, after: number): bigint {
    return (this.starts.get(streamId) ?? 0n) + BigInt(after);
  }

  /** Gives nothing for an event that is not part of an append. */
  metadataOf({ streamId, revision, metadata }: Recorded): Metadata | undefined {
    const ours = metadata as Metadata | undefined;
    if (!streamId.startsWith(this.prefix) || ours?.append === undefined) return undefined;
    this.noteStart(streamId, revision - BigInt(ours.after + ours.index));
    return ours;
  }

  noteStart(streamId: string, start: bigint): void {
    if (start > (this.starts.peek(streamId) ?? 0n)) this.starts.set(streamId, start);
  }
}

/** The events of an encoded append. The same arguments give the same ids, by which the server knows a repeat. */
export function propose(header: Header, text: string): Proposed[] {
  const [events, links] = JSON.parse(text) as [StoredEvent[], [index: number, link: Link][]?];
  const linksByIndex = new Map(links);
  return events.map((data, index) => {
    const id = uuidOf(`${header.append} ${header.after} ${index}`);
    const proposed = sized(id, data, { ...header, index, links: linksByIndex.get(index) });
    const leftToWhole = proposed.bytes > EVENT_BYTES_MAX && header.whole !== undefined;
    return leftToWhole ? sized(id, { type: data.type }, { ...header, index }) : proposed;
  });
}

/** As many of the first events as one write can take. */
export function nextWrite(proposed: Proposed[]): JSONEventData[] {
  let total = 0;
  const end = proposed.findIndex(({ bytes }) => (total += bytes) > WRITE_BYTES_MAX || bytes > EVENT_BYTES_MAX);
  return (end < 0 ? proposed : proposed.slice(0, end)).map(({ event }) => event);
}

function sized(id: string, data: StoredEvent, metadata: Metadata): Proposed {
  const { type } = data;
  const bytes = Buffer.byteLength(JSON.stringify(data)) + Buffer.byteLength(JSON.stringify(metadata)) + 2 * type.length;
  return { event: { id, type, contentType: 'application/json', data: { ...data }, metadata: { ...metadata } }, bytes };
}

function uuidOf(name: string): string {
  const hex = createHash('sha256').update(name).digest('hex');
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-8${hex.slice(12, 15)}-8${hex.slice(15, 18)}-${hex.slice(18, 30)}`;
}
