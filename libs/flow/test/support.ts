import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { compileFlow, type CompileOptions, type HandlerDeclaration, type Plan } from '#libs/flow';

const declare = (fields: Partial<HandlerDeclaration> = {}) => ({ outcomes: [], required: [], ...fields });
const named = (names: string, fields?: Partial<HandlerDeclaration>) =>
  names.split(' ').map((name) => [name, declare(fields)] as const);

export const handlers = new Map<string, HandlerDeclaration>([
  ...named('echo log merge http work paid mutate nothing cyclic recall'),
  ...named('shield redact tox soften intent slow', { input: 'text', output: 'text' }),
  ...named('speak', { input: 'text', output: 'audio' }),
  ...named('route', { outcomes: ['again', 'yes', 'no', 'error'] }),
  ...named('greet', { required: ['user'] }),
]);

/** A node's type and fields follow from how its id begins. Any other id is a step. */
function nodeOf(id: string): object {
  const [, kind, suffix] = /^(start|stop|pick|split|meet|l|f)(\d*)$/.exec(id) ?? [];
  if (/^l\d*_end$/.test(id)) return { type: 'loop_end', loop_ref: id.slice(0, -'_end'.length) };
  if (kind === 'start') return { type: 'start' };
  if (kind === 'stop') return { type: 'end' };
  if (kind === 'pick') return { type: 'branch', cases: [{ id: 'y', when: 'inputs.x' }] };
  if (kind === 'split') return { type: 'fork' };
  if (kind === 'meet') return { type: 'join', fork_ref: `split${suffix}` };
  if (kind === 'l') return { type: 'loop', loop_mode: 'count', count: 2 };
  if (kind === 'f') return { type: 'foreach', items: [1, 2] };
  return { type: 'step', handler: 'route' };
}

/** A flow from its edges, with commas between them. `fields` adds to a node, or replaces it if it has a `type`. */
export function sketch(edges: string, fields: Record<string, object> = {}, settings: object = {}) {
  const list = edges.split(',').map((edge) => edge.trim());
  const ids = new Set([...list.flatMap((edge) => edge.split(' -> ').map((end) => end.split('.')[0]!))]);
  for (const id of Object.keys(fields)) ids.add(id);
  ids.delete('END');
  const nodes = [...ids].map((id) => {
    const own = Object.hasOwn(fields, id) ? fields[id]! : {};
    return { id, ...('type' in own ? {} : nodeOf(id)), ...own };
  });
  return { nodes, edges: list, ...settings };
}

export const compile = (source: string | object, options?: CompileOptions) =>
  compileFlow(source, { handlers, ...options });

/** Each diagnostic as `code node`, in alphabetical order. */
export const found = (source: string | object, options?: CompileOptions) =>
  compile(source, options)
    .diagnostics.map(({ code, node }) => (node === null ? code : `${code} ${node}`))
    .sort();

export function planOf(source: string | object, options?: CompileOptions): Plan {
  const { bundle, diagnostics } = compile(source, options);
  expect(diagnostics.filter(({ severity }) => severity === 'error')).toEqual([]);
  return bundle!.plans[bundle!.entry]!;
}

export const nodesOf = (source: object): Record<string, any> =>
  Object.fromEntries(planOf(source).nodes.map((node) => [node.id, node]));

export const ROOT = join(__dirname, '../../..');

export function acceptanceCases(): any[] {
  const folder = join(ROOT, 'test/cases');
  return readdirSync(folder)
    .filter((file) => file.endsWith('.yaml'))
    .flatMap((file) => parse(readFileSync(join(folder, file), 'utf8'), { maxAliasCount: -1 }));
}
