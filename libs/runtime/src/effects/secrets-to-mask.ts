import { mayKnowSecrets, secretsReadOf, type RunState } from '#libs/engine';
import type { HandlerCall } from '#libs/handlers';

/** The secrets that a run's results are masked for. They are listed as each result comes, since another branch may read one first. */
export function secretsToMask(
  state: RunState,
  hostedState: (id: string) => RunState | undefined,
): HandlerCall['secretsRead'] {
  if (!mayKnowSecrets(state)) return undefined;
  return function* () {
    for (const [name, { since }] of state.secrets ?? []) yield [name, since];
    // A parent goes on after it has started a child, and is in memory while the child is.
    let above: RunState | undefined = state;
    while ((above = above.start.parent && hostedState(above.start.parent.id)))
      yield* Object.entries(secretsReadOf(above) ?? {});
  };
}
