import { EventStoreDBClient } from '@eventstore/db-client';
import type { Address } from '../store-address.js';
import { unusable } from '../store-errors.js';

const NO_VERIFY = /^tls[_-]?verify[_-]?cert=false$/i;

/** Makes the client, with its insides mended. That is why its version is pinned. */
export function createClient(address: Address): EventStoreDBClient {
  const client = clientOf(address);
  // This selects the plain Append. The client's BatchAppend can hang, or crash the process.
  client['supports'] = () => Promise.resolve(false);
  // Nothing awaits this method, which rejects when a discovery fails. The calls that needed the discovery fail too.
  const handleError = client['handleError'];
  client['handleError'] = (...args) => handleError(...args).catch(() => {});
  return client;
}

function clientOf({ url, place }: Address): EventStoreDBClient {
  // The client quotes its URL in warnings, so it gets the login with each call instead.
  const [server, query] = url.replace(/^(?:esdb|kurrentdb)([^/]*)\/\/(?:[^/]*@)?/, 'esdb$1//').split('?');
  const given = query?.split('&') ?? [];
  const settings = given.filter((setting) => !NO_VERIFY.test(setting));
  if (settings.length < given.length && !settings.some((setting) => /^tls=false$/i.test(setting))) {
    const remedy = 'To trust a private authority, give its certificate as tlsCAFile=PATH';
    throw unusable(place, `the certificate is always verified, so remove tlsVerifyCert=false. ${remedy}`);
  }
  try {
    return EventStoreDBClient.connectionString(settings.length > 0 ? `${server}?${settings.join('&')}` : server!);
  } catch (error) {
    throw unusable(place, (error as Error).message.split('\n')[0]!.replace(/\.$/, ''));
  }
}
