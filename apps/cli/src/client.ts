import type { EddyClient } from '#libs/client';
import type { Engine } from '#libs/sdk';

/** The calls that the commands make, on a data folder or on a server. */
export type Client = Pick<
  Engine,
  | 'run'
  | 'resume'
  | 'setBreakpoints'
  | 'approve'
  | 'reject'
  | 'retry'
  | 'cancel'
  | 'emit'
  | 'show'
  | 'replay'
  | 'events'
  | 'runs'
  | 'stats'
  | 'progress'
  | 'planAt'
  | 'vars'
  | 'close'
> & {
  /** Only a server has this. */
  api?: EddyClient;
};
