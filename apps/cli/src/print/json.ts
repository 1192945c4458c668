import { printable } from './text.js';

/** Writes a document in pieces. A list, or the list under `steps`, comes one entry to a line and is never held as text. */
export async function* jsonPieces(document: unknown): AsyncGenerator<string> {
  const value = Object(document) as { steps?: unknown };
  if (Array.isArray(document) || Symbol.asyncIterator in value) {
    let before = '[\n';
    for await (const entry of document as AsyncIterable<unknown>) {
      yield before + jsonText(entry);
      before = ',\n';
    }
    yield before === '[\n' ? '[]' : '\n]';
  } else if (Array.isArray(value.steps)) {
    const { steps, ...rest } = value;
    yield jsonText({ ...rest, steps: 0 }).slice(0, -'0}'.length);
    yield* jsonPieces(steps);
    yield '}';
  } else {
    yield jsonText(document);
  }
}

function jsonText(value: unknown): string {
  return printable(JSON.stringify(value));
}
