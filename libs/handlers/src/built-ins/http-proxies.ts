import { isIP } from 'node:net';
import { endpointOf, familyOf, rangesOf } from './address-policy.js';

export type Environment = Readonly<Record<string, string | undefined>>;

const LOOPBACK = 'localhost,127.0.0.0/8,::1';

/**
 * Reads `HTTP_PROXY`, `HTTPS_PROXY` and `NO_PROXY` as curl does, and gives the proxy for a URL, if it has one. Undici's
 * own agent for these variables knows no CIDR ranges, and does not tell which way a request will go.
 */
export function proxiesIn<Proxy>(
  environment: Environment,
  open: (uri: string) => Proxy,
): (url: URL) => Proxy | undefined {
  const read = (name: string): string => (environment[name.toLowerCase()] || environment[name] || '').trim();
  const exceptions = `${LOOPBACK},${read('NO_PROXY')}`
    .split(/[\s,]+/)
    .filter(Boolean)
    .map(matcherOf);
  const proxies = new Map<string, Proxy>();
  return (url) => {
    const name = url.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY';
    if (!proxies.has(name) && !read(name)) return undefined;
    const { host, port } = endpointOf(url);
    if (exceptions.some((matches) => matches(host.replace(/\.$/, ''), port))) return undefined;
    if (!proxies.has(name)) proxies.set(name, open(proxyUri(name, read(name))));
    return proxies.get(name);
  };
}

function proxyUri(name: string, value: string): string {
  const uri = value.includes('://') ? value : `http://${value}`;
  if (/^https?:/i.test(uri) && URL.canParse(uri)) return uri;
  // The value is not quoted, since it may hold a password.
  throw Object.assign(new Error(`${name} must be a URL such as http://proxy.example:3128`), {
    code: 'UND_ERR_INVALID_ARG',
  });
}

function matcherOf(entry: string): (host: string, port: number) => boolean {
  if (entry === '*') return () => true;
  const [, named = entry, onlyPort] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? [];
  const name = named.toLowerCase().replace(/^\*?\.|\.$|[[\]]/g, '');
  const [address = '', prefix = '0'] = name.split('/');
  const isRange = isIP(address) && /^\d+$/.test(prefix) && Number(prefix) <= (isIP(address) === 4 ? 32 : 128);
  const range = isRange && rangesOf([name]);
  return (host, port) =>
    Number(onlyPort ?? port) === port &&
    (range ? isIP(host) !== 0 && range.check(host, familyOf(host)) : `.${host}`.endsWith(`.${name}`));
}
