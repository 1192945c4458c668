import type { RunStarted, SecretsRead } from '../events.js';
import type { Program } from '../program.js';
import { secretsNamedIn } from './names.js';

/** What a run knows of one secret. Until it is `read`, it counts only for the `children` under way that name it. */
export interface SecretUse {
  since: number;
  read: boolean;
  children: number;
}

/** The part of a run's state that holds its secrets by name. Most runs have none, so the map is made on demand. */
interface Uses {
  secrets: Map<string, SecretUse> | undefined;
}

/** Takes in the secrets that a run inherits from its parent or from the run that it retries. */
export function inheritSecrets(uses: Uses, program: Program, { parent, retry_of, secrets }: RunStarted): void {
  if (parent || retry_of !== undefined) noteRead(uses, secrets ?? assumedRead(program, program.bundle.entry));
}

/** Where the stream does not say what another run read, every secret that its flow names counts as read. */
export function assumedRead({ bundle }: Program, plan: string): SecretsRead {
  return Object.fromEntries(secretsNamedIn(bundle, plan).map((name) => [name, 0]));
}

export function noteRead(uses: Uses, secrets: SecretsRead): void {
  for (const [name, since] of Object.entries(secrets)) useOf(uses, name, since).read = true;
}

export function useOf(uses: Uses, name: string, since: number): SecretUse {
  const secrets = (uses.secrets ??= new Map<string, SecretUse>());
  const known = secrets.get(name) ?? { since, read: false, children: 0 };
  known.since = Math.min(known.since, since);
  secrets.set(name, known);
  return known;
}
