import type { Dispatcher } from 'undici';
import { AddressPolicy } from './address-policy.js';
import { checkTarget, guardedConnector } from './http-guard.js';
import { type Environment, proxiesIn } from './http-proxies.js';
import { BoundedAgent, HTTP_CONNECTIONS_MAX } from './http-sockets.js';

/** Sends the requests of the `http` handler. A server supplies one that refuses internal addresses. */
export interface HttpDispatcher {
  request(options: Dispatcher.RequestOptions): Promise<Dispatcher.ResponseData>;
}

/** Sends requests directly or through the environment's proxies, and only where the policy allows, if there is one. */
export function httpDispatcher(policy?: AddressPolicy, environment: Environment = process.env): HttpDispatcher {
  let send: HttpDispatcher['request'] | undefined;
  return { request: (options) => (send ??= sender(policy, environment))(options) };
}

/** @throws HandlerError when `allow` is malformed. */
export function guardedDispatcher(allow: string, environment?: Environment): HttpDispatcher {
  return httpDispatcher(new AddressPolicy(allow), environment);
}

function sender(policy: AddressPolicy | undefined, environment: Environment): HttpDispatcher['request'] {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- Slow to load, and import() fails under jest.
  const { Agent, buildConnector, ProxyAgent } = require('undici') as typeof import('undici');
  // Undici's global agent is avoided, because it is shared with Node's own `fetch`, whose version may differ.
  const direct = new BoundedAgent(
    (connect) => new Agent({ connect }),
    policy ? guardedConnector(policy, buildConnector) : buildConnector({}),
    Number(environment.EDDY_MAX_HTTP_CONNECTIONS) || HTTP_CONNECTIONS_MAX,
  );
  // Proxies often open tunnels only to port 443, so plain HTTP is not tunnelled.
  const proxyFor = proxiesIn(environment, (uri) => new ProxyAgent({ uri, proxyTunnel: false }));
  return async (options) => {
    const url = new URL(options.origin!);
    const proxy = proxyFor(url);
    if (proxy && policy) await checkTarget(policy, url);
    return (proxy ?? direct.current).request(options);
  };
}
