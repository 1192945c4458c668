import { outlineFlow, parseData, type Outline } from '#libs/flow';
import type { Json } from '#libs/json';

/** Gives null for a text that is no YAML. */
export function valueOfText(text: string): Json {
  const parsed = parseData(text);
  return 'value' in parsed ? parsed.value : null;
}

export function outlineOfText(text: string): Outline {
  return outlineFlow(valueOfText(text));
}
