import { mayKnowSecrets, secretsReadOf, type RunState, type SecretsRead } from '#libs/engine';
import type { HandlerCall } from '#libs/handlers';
import type { HostedRuns } from './hosted-runs.js';
import type { RunReader } from '../reading/run-reader.js';

/** The secrets that a run's results are masked for. Asked as each result comes, since another branch may read one first. */
export function secretsToMask(runs: HostedRuns, state: RunState): HandlerCall['secretsRead'] {
  if (!mayKnowSecrets(state)) return undefined;
  return function* () {
    for (const [name, { since }] of state.secrets ?? []) yield [name, since];
    // A parent goes on after it has started a child, and is in memory while the child is.
    let above: RunState | undefined = state;
    while ((above = above.start.parent && runs.get(above.start.parent.id)?.state))
      yield* Object.entries(secretsReadOf(above) ?? {});
  };
}

/** What a retry inherits from the run that it retries. */
export async function secretsOfRetried(reader: RunReader, id: string): Promise<SecretsRead> {
  return (mayKnowSecrets(await reader.begin(id)) && secretsReadOf(await reader.load(id))) || {};
}
