import { LRUCache } from 'lru-cache';
import { compileTemplate, Meter, templatesIn } from '#libs/expression';
import { getKey, type JsonObject } from '#libs/json';
import type { PlanBundle, PlanCall, PlanNode } from '#libs/flow';
import type { LateParams } from '../attempt.js';
import { planOf } from '../program.js';

/** Stands for a name that cannot be known from the stream, and so for every secret. */
export const ANY_SECRET = '*';

const WRITTEN_NAME = /^secret\s*\(\s*(['"])([^'"\\]*)\1\s*\)/;

const namesByTemplate = new LRUCache<string, string[]>({
  maxSize: 4_000_000,
  sizeCalculation: (_, source) => source.length + 100,
});
const namesByPlan = new WeakMap<PlanBundle, Map<string, string[]>>();

/** Lists the secrets that a flow or its subflows could read. */
export function secretsNamedIn(bundle: PlanBundle, plan: string): string[] {
  let plans = namesByPlan.get(bundle);
  if (!plans) namesByPlan.set(bundle, (plans = new Map<string, string[]>()));
  let names = plans.get(plan);
  if (!names) plans.set(plan, (names = gather(bundle, plan)));
  return names;
}

/** Lists the secrets that an attempt with these parameters reads. */
export function secretsReadBy(params: JsonObject, late: LateParams): string[] {
  return late.templates.flatMap(({ path }) => {
    const source = path.reduce((holder, key) => holder[key] as JsonObject, params) as unknown as string;
    const names = namesIn(source);
    return names.includes(ANY_SECRET) ? computedNames(source, late) : names;
  });
}

function gather(bundle: PlanBundle, plan: string): string[] {
  const names = new Set<string>();
  const reached = new Set([plan]);
  for (const key of reached) {
    for (const node of planOf(bundle, key).nodes) {
      if (node.type === 'subflow') reached.add(node.flow);
      for (const { source } of callsOf(node).flatMap((call) => templatesIn(call?.params ?? null)))
        for (const name of namesIn(source)) names.add(name);
    }
  }
  return [...names];
}

function callsOf(node: PlanNode): (PlanCall | undefined)[] {
  if (node.type === 'approval') return [node.notify];
  return node.type === 'step' && !node.stage ? [node, node.compensate] : [];
}

function namesIn(source: string): string[] {
  if (!source.includes('secret')) return [];
  let names = namesByTemplate.get(source);
  if (!names) {
    names = compileTemplate(source).helpers.flatMap(({ name, offset }) =>
      name === 'secret' ? [WRITTEN_NAME.exec(source.slice(offset))?.[2] ?? ANY_SECRET] : [],
    );
    namesByTemplate.set(source, names);
  }
  return names;
}

/** Works out a name such as that in `secret(inputs.account)`. A second helper could change the name, so any counts. */
function computedNames(source: string, { scope, missing }: LateParams): string[] {
  const template = compileTemplate(source, { missing });
  if (template.helpers.length > 1) return [ANY_SECRET];
  const names: string[] = [];
  const secret = (name: string): string => (names.push(name), name);
  try {
    const helpers = { secret, env: secret, file: secret };
    new Meter().run(() => template.render({ get: (name) => getKey(scope, name) }, { helpers }));
  } catch {
    // The template failed on the stand-in, and may go on to other names with the real value.
    if (names.length > 0) return [ANY_SECRET];
  }
  return names;
}
