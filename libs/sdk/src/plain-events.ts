import { withoutMarks } from '#libs/engine';
import { BigInteger, isContainer, setKey, type Json, type JsonObject } from '#libs/json';
import type { NumberedEvent } from '#libs/runtime';

/**
 * Gives the events with their big integers as text, and with no marks on masked text. A value that several events share is
 * converted once, and stays shared.
 */
export async function* plainEvents(events: AsyncIterable<NumberedEvent>): AsyncGenerator<NumberedEvent> {
  const converted = new WeakMap<object, Json>();

  function plain(value: Json): Json {
    if (value instanceof BigInteger) return value.digits;
    if (!isContainer(value)) return value;
    const known = converted.get(value);
    if (known) return known;
    let copy: Json[] | JsonObject | undefined;
    for (const [key, item] of Object.entries(value)) {
      const shown = plain(item);
      if (shown !== item) setKey((copy ??= Array.isArray(value) ? [...value] : { ...value }) as JsonObject, key, shown);
    }
    converted.set(value, copy ?? value);
    return copy ?? value;
  }

  for await (const event of events) yield plain(withoutMarks(event) as unknown as Json) as unknown as NumberedEvent;
}
