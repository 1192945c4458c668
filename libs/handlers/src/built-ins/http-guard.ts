import { lookup } from 'node:dns';
import { isIP, type LookupFunction } from 'node:net';
import type { Dispatcher } from 'undici';
import { AddressPolicy } from './address-policy.js';
import type { HttpDispatcher } from './http-dispatcher.js';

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
 *
 * @throws HandlerError when `allow` is malformed.
 */
export function guardedDispatcher(allow: string): HttpDispatcher {
  const policy = new AddressPolicy(allow);
  let agent: Dispatcher | undefined;
  return { request: (options) => (agent ??= guardedAgent(policy)).request(options) };
}

function guardedAgent(policy: AddressPolicy): Dispatcher {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- Slow to load, and import() fails under jest.
  const { Agent, buildConnector } = require('undici') as typeof import('undici');
  return new Agent({
    connect(target, done) {
      const { hostname } = target;
      const port = Number(target.port) || (target.protocol === 'https:' ? 443 : 80);
      // A socket looks up only names.
      if (isIP(hostname) && !policy.allows(hostname, hostname, port)) done(new AddressRefused(hostname, port), null);
      else buildConnector({ lookup: guardedLookup(policy, port) })(target, done);
    },
  });
}

function guardedLookup(policy: AddressPolicy, port: number): LookupFunction {
  return (host, options, done) =>
    lookup(host, { ...options, all: true }, (error, found) => {
      if (error) return done(error, []);
      const allowed = found.filter(({ address }) => policy.allows(host, address, port));
      if (allowed.length === 0) done(new AddressRefused(host, port), []);
      else if (options.all) done(null, allowed);
      else done(null, allowed[0]!.address, allowed[0]!.family);
    });
}
