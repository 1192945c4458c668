import { unescape } from 'node:querystring';
import { StoreError } from './event-store.js';

const HOST = String.raw`(?:\[[\da-f:.]+\]|[\w.%-]*)(?::\d{1,5})?`;
/** `URL` cannot be used, as it refuses a list of hosts. */
const SHAPE = new RegExp(
  String.raw`^([a-z+]+)://(?:([^/?#]*)@)?(${HOST}(?:,${HOST})*)(/[^?@]*)?(?:\?((?:[\w.-]+=[^&@]*(?:&|$))*))?$`,
  'i',
);

export interface Address {
  scheme: string;
  /** The URL without credentials or settings, for messages. */
  place: string;
  /** The URL for the client, which has credentials in it. */
  url: string;
  credentials: { username: string; password: string };
  /** Keeps apart the stores that share a server. */
  namespace: string;
}

/** A URL that is refused is never quoted, as there is no telling which part of it is a password. */
export function parseAddress(url: string): Address {
  const [, given, user, hosts, path = '', query = ''] = SHAPE.exec(url.trim()) ?? [];
  if (given === undefined) {
    throw new StoreError(
      "The store's URL is malformed. Write postgres://USER:PASSWORD@HOST:PORT/DATABASE or " +
        'esdb://USER:PASSWORD@HOST:PORT, and percent-encode any of / ? # @ in a password or a setting.',
      false,
    );
  }
  const namespace = new URLSearchParams(query).get('namespace') ?? 'eddy';
  if (!/^[a-z][a-z\d_]{0,62}$/.test(namespace)) {
    throw new StoreError("A store's namespace is a letter a-z, then up to 62 of a-z, 0-9 and _.", false);
  }
  const settings = query.split('&').filter((setting) => setting && !setting.startsWith('namespace='));
  const [username = '', ...password] = (user ?? '').split(':').map((part) => unescape(part));
  const credentials = { username, password: password.join(':') };
  const login = user === undefined ? '' : `${[username, credentials.password].map(encodeURIComponent).join(':')}@`;
  const scheme = given.toLowerCase();
  return {
    scheme,
    place: `${scheme}://${hosts}${path}`,
    url: `${scheme}://${login}${hosts}${path}${settings.length > 0 ? '?' : ''}${settings.join('&')}`,
    credentials,
    namespace,
  };
}
