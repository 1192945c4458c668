import { createClient, type EddyClient, type Identity, type Role } from '#libs/client';
import { Signal, useSignal } from './signal.js';

export interface Session {
  client: EddyClient;
  identity: Identity;
  /** Tells whether the API key has at least this role. */
  can: (role: Role) => boolean;
}

const STORED_KEY = 'eddy.key';
/** A header cannot carry these, so the browser would refuse to send the call. */
const NOT_IN_A_KEY = /[^!-~¡-ÿ]/u;
const ROLES: Role[] = ['read', 'run', 'admin'];

export const session = new Signal<Session | undefined>(undefined);

/** Pages are shown only after sign-in, so they always have a session. */
export function useSession(): Session {
  return useSignal(session)!;
}

/** The key is kept until the tab closes, or with `remember` until signing out. */
export async function signIn(apiKey: string, remember: boolean): Promise<void> {
  const stray = NOT_IN_A_KEY.exec(apiKey)?.[0];
  if (stray !== undefined) {
    const what = /[\s\p{C}]/u.test(stray) ? 'a space or an invisible character' : `“${stray}”`;
    throw new Error(`This has ${what} in it, which no key has. Copy the whole key again, and nothing else.`);
  }
  await enter(apiKey);
  (remember ? localStorage : sessionStorage).setItem(STORED_KEY, apiKey);
}

/** A remembered key is not copied to the tab, where signing out in another tab could not reach it. */
export async function resumeSession(): Promise<void> {
  const apiKey = sessionStorage.getItem(STORED_KEY) ?? localStorage.getItem(STORED_KEY);
  if (apiKey !== null) await enter(apiKey);
}

async function enter(apiKey: string): Promise<void> {
  const client = createClient({ url: '', apiKey });
  const identity = await client.me();
  session.set({ client, identity, can: (role) => ROLES.indexOf(identity.role) >= ROLES.indexOf(role) });
}

addEventListener('storage', ({ key, newValue }) => {
  const isForgotten = key === STORED_KEY && newValue === null;
  if (isForgotten && sessionStorage.getItem(STORED_KEY) === null) session.set(undefined);
});

export function signOut(): void {
  for (const storage of [localStorage, sessionStorage]) storage.removeItem(STORED_KEY);
  session.set(undefined);
}
