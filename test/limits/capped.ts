import { chain } from '../support/eddy.js';

/** Half of what Node allows itself on a small machine. The cap on time is jest's. */
export const CAPPED = { NODE_OPTIONS: '--max-old-space-size=512' };
export const MIB = 1024 * 1024;

const START = 'nodes: [{id: start, type: start}]\n';
const nested = (depth: number) => '['.repeat(depth) + ']'.repeat(depth);
const withOutput = (expression: string) => JSON.stringify({ ...chain(), outputs: { x: expression } });
const many = <Item>(length: number, item: (n: number) => Item) => Array.from({ length }, (_, n) => item(n));

export const aliasBomb = () =>
  ['a0: &a0 [x, x]', ...many(60, (n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`)].join('\n');

type Case<Value> = [name: string, make: () => Value, refusal: RegExp];

export const FLOWS: Case<string>[] = [
  ['too long', () => `${START}# ${'x'.repeat(9 * MIB)}`, /8 MiB|8388608/],
  ['of dense YAML', () => `${START}x: [${'a,'.repeat(3 * MIB)}]`, /too big for YAML/],
  ['of stray commas', () => `x: [${','.repeat(900_000)}]`, /Unexpected ,/],
  ['of stray brackets', () => ']'.repeat(900_000), /Unexpected/],
  ['of empty documents', () => '---\n'.repeat(200_000), /second document/],
  ['with a million faults', () => JSON.stringify({ ...chain(), edges: many(1e6, () => 1) }), /first 1000 errors/],
  ['with too many nodes', () => JSON.stringify({ nodes: many(60_000, (n) => ({ id: `n${n}` })) }), /50,?000/],
  ['nested too deep', () => `${START}x: ${nested(400_000)}`, /more than 256 deep/],
  ['that is an alias bomb', aliasBomb, /alias/i],
  ['with too long an expression', () => withOutput(`'${'x'.repeat(2e6)}'`), /1,000,000 characters/],
  ['with too deep an expression', () => withOutput(nested(400_000)), /more than 100 deep/],
];

export const INPUTS: Case<string>[] = [
  ['too long', () => JSON.stringify({ a: 'x'.repeat(70 * MIB) }), /64 MiB|33554432|32 MiB/],
  ['of empty mappings', () => `{"a": [${'{},'.repeat(10e6)}{}]}`, /2,000,000 lists and mappings/],
  ['of too many values', () => `{"a": [${'1,'.repeat(15e6)}1]}`, /8,000,000 values/],
  ['nested too deep', () => `{"a": ${nested(400_000)}}`, /more than 256 deep/],
];

/** About five million operations. */
export const COSTLY = "range(3000) | select('in', range(3000)) | list | length";
const echo = (params: object) => chain({ id: 'a', handler: 'echo', params });

/** Valid flows, whose runs fail. */
export const RUNS: Case<object>[] = [
  ['builds too large a value', () => echo({ x: "{{ ['x' * 10 ** 6] * 10 ** 6 }}" }), /64 MiB/],
  ['takes too many operations', () => echo({ x: `{{ ${COSTLY.replaceAll('3000', '300000')} }}` }), /ten million/],
  ['has many costly expressions in one node', () => echo({ x: many(20_000, () => `{{ ${COSTLY} }}`) }), /together/],
  ['has many large values in one node', () => echo({ x: many(20_000, () => '{{ [0] * 10 ** 6 }}') }), /together/],
];
