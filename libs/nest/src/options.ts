import type { EngineOptions, WorkerOptions } from '#libs/sdk';

/** The application embeds the engine. One of `data` and `memory` is needed. */
export type EmbeddedOptions = EngineOptions & { url?: undefined };

/** The application is a client of a server, and a worker if it has handlers. */
export interface RemoteOptions extends Omit<WorkerOptions, 'handlers'>, Pick<EngineOptions, 'handlers'> {
  /** The worker uses this key, if `apiKey` is not an admin's. */
  workerApiKey?: string;
  /** The steps in hand get so long to finish when the application stops. The default is 25. */
  graceSeconds?: number;
  data?: undefined;
  memory?: undefined;
}

export type EddyModuleOptions = EmbeddedOptions | RemoteOptions;

/** An address from a variable that is not set must not quietly give each replica an engine of its own. */
export function checkOptions(options: EddyModuleOptions | undefined): EddyModuleOptions {
  const given = [options?.url, options?.data, options?.memory].filter(Boolean);
  if (given.length === 1) return options!;
  throw new Error('EddyModule needs exactly one of "data" (a folder), "url" (a server\'s address) and "memory".');
}
