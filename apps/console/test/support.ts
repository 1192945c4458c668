import { readdirSync, readFileSync } from 'node:fs';
import { outlineFlow, parseData, type Outline } from '#libs/flow';

export const EXAMPLES = readdirSync('examples', { recursive: true, encoding: 'utf8' })
  .filter((file) => /(?<!\.test)\.yaml$/.test(file))
  .map((file): [string, string] => [file, readFileSync(`examples/${file}`, 'utf8')]);

export function outlineOf(text: string): Outline {
  const parsed = parseData(text);
  if (!('value' in parsed)) throw new Error(parsed.diagnostics[0]!.message);
  return outlineFlow(parsed.value);
}
