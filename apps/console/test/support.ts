import { readdirSync, readFileSync } from 'node:fs';
import { outlineFlow, parseData, toGraph, writeYaml, type Outline } from '#libs/flow';

/** Each nested example is here twice: as it is written, and as a graph. */
export const EXAMPLES = readdirSync('examples', { recursive: true, encoding: 'utf8' })
  .filter((file) => /(?<!\.test)\.yaml$/.test(file))
  .flatMap((file): [string, string][] => {
    const text = readFileSync(`examples/${file}`, 'utf8');
    if (outlineOf(text).kind !== 'nested') return [[file, text]];
    return [
      [file, text],
      [`${file} as a graph`, writeYaml(toGraph(valueOf(text)))],
    ];
  });

export function outlineOf(text: string): Outline {
  return outlineFlow(valueOf(text));
}

function valueOf(text: string) {
  const parsed = parseData(text);
  if (!('value' in parsed)) throw new Error(parsed.diagnostics[0]!.message);
  return parsed.value;
}
