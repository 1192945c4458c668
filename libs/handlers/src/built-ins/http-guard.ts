import dns from 'node:dns';
import { isIP, type LookupFunction } from 'node:net';
import { promisify } from 'node:util';
import type { buildConnector } from 'undici';
import { type AddressPolicy, endpointOf } from './address-policy.js';

export class AddressRefused extends Error {
  constructor(host: string, port: number) {
    const entry = `${host.includes(':') ? `[${host}]` : host}:${port}`;
    super(
      `${host} is a loopback, private or otherwise internal address. To allow it, add ${entry} to EDDY_HTTP_ALLOW.`,
    );
  }
}

/**
 * Connects only where the policy allows. It judges the addresses that the socket is given, so a name cannot resolve
 * one way for the check and another for the connection.
 */
export function guardedConnector(policy: AddressPolicy, build: typeof buildConnector): buildConnector.connector {
  return (target, done) => {
    const { host, port } = endpointOf(target);
    // A socket looks up only names.
    if (isIP(host) && !policy.allows(host, host, port)) done(new AddressRefused(host, port), null);
    else build({ lookup: guardedLookup(policy, port) })(target, done);
  };
}

/** Judges a URL that a proxy will connect to. The proxy may choose any address of the name, so all must be allowed. */
export async function checkTarget(policy: AddressPolicy, url: URL): Promise<void> {
  const { host, port } = endpointOf(url);
  if (policy.lists(host, port)) return;
  const found = await promisify(dns.lookup)(host, { all: true }).catch((cause: unknown) => {
    const advice = `If only the proxy can resolve it, add ${host} to EDDY_HTTP_ALLOW`;
    throw new Error(`${host} cannot be resolved here, so its address cannot be checked. ${advice}`, { cause });
  });
  if (!found.every(({ address }) => policy.allows(host, address, port))) throw new AddressRefused(host, port);
}

function guardedLookup(policy: AddressPolicy, port: number): LookupFunction {
  return (host, options, done) =>
    dns.lookup(host, { ...options, all: true }, (error, found) => {
      if (error) return done(error, []);
      const allowed = found.filter(({ address }) => policy.allows(host, address, port));
      if (allowed.length === 0) done(new AddressRefused(host, port), []);
      else if (options.all) done(null, allowed);
      else done(null, allowed[0]!.address, allowed[0]!.family);
    });
}
