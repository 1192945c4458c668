import { Refusal, type RuntimeOptions } from '#libs/runtime';
import type { Catalogue } from './catalogue.js';

type FailureFlows = Exclude<RuntimeOptions['failureFlows'], false | undefined>;

/** Gives the latest version of a flow, as it is started for a failure. */
export async function findFailureFlow(flows: Catalogue, name: string): ReturnType<FailureFlows['find']> {
  const { entry, flow } = await flows.find(name);
  if (entry.archived) throw Refusal.of('archived', `The flow ${name} is archived.`);
  const { bundle, diagnostics } = flows.compiled(flow);
  if (bundle) return { bundle, version: flow.version };
  const problem = diagnostics.find(({ severity }) => severity === 'error')!.message;
  throw Refusal.of('invalid_flow', `The flow ${name} is no longer valid. ${problem}`);
}
