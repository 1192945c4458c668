import { createClient, type EddyClient, type Identity, type Role } from '#libs/client';
import { Signal, useSignal } from './signal.js';

export interface Session {
  client: EddyClient;
  identity: Identity;
  /** Tells whether the API key has at least this role. */
  can: (role: Role) => boolean;
}

const STORED_KEY = 'eddy.key';
const ROLES: Role[] = ['read', 'run', 'admin'];

export const session = new Signal<Session | undefined>(undefined);

/** Pages are shown only after sign-in, so they always have a session. */
export function useSession(): Session {
  return useSignal(session)!;
}

/** The key is kept until the tab closes, or with `remember` until signing out. */
export async function signIn(apiKey: string, remember: boolean): Promise<void> {
  const client = createClient({ url: '', apiKey });
  const identity = await client.me();
  (remember ? localStorage : sessionStorage).setItem(STORED_KEY, apiKey);
  session.set({ client, identity, can: (role) => ROLES.indexOf(identity.role) >= ROLES.indexOf(role) });
}

export async function resumeSession(): Promise<void> {
  const apiKey = sessionStorage.getItem(STORED_KEY) ?? localStorage.getItem(STORED_KEY);
  if (apiKey !== null) await signIn(apiKey, false);
}

export function signOut(): void {
  for (const storage of [localStorage, sessionStorage]) storage.removeItem(STORED_KEY);
  session.set(undefined);
}
