import { BlockList, isIP, isIPv4, isIPv6 } from 'node:net';
import { HandlerError } from '../declaration.js';

/** These are the loopback, private, shared, link-local, reserved, documentation and multicast ranges. */
const INTERNAL = [
  '0.0.0.0/8',
  '10.0.0.0/8',
  '100.64.0.0/10',
  '127.0.0.0/8',
  '169.254.0.0/16',
  '172.16.0.0/12',
  '192.0.0.0/24',
  '192.0.2.0/24',
  '192.168.0.0/16',
  '198.18.0.0/15',
  '198.51.100.0/24',
  '203.0.113.0/24',
  '224.0.0.0/3',
  '2001::/23',
  '2001:db8::/32',
  '3fff::/20',
];

/** IPv6 addresses with these prefixes (mapped, NAT64 and 6to4) embed an IPv4 address, starting at the given group. */
const IPV4_OFFSETS = { '0:0:0:0:0:ffff:': 6, '64:ff9b:0:0:0:0:': 6, '2002:': 1 };

const ENTRY = /^(?<host>\[[\da-f:.]+\]|[\p{L}\p{N}_.-]+)(?::(?<port>\d{1,5}))?$/iu;

/** Allows connections to public addresses, and to those that the operator has listed. */
export class AddressPolicy {
  /** Each name is stored as `host` or `host port`. */
  readonly #names = new Set<string>();
  readonly #ranges: { range: BlockList; port?: number }[] = [];
  readonly #internal = rangesOf(INTERNAL);

  /** @param allow Hosts, `host:port`, addresses and CIDR ranges, with commas or spaces between. */
  constructor(allow: string) {
    for (const entry of allow.split(/[\s,]+/).filter(Boolean)) {
      try {
        this.#add(entry);
      } catch {
        throw new HandlerError(
          `EDDY_HTTP_ALLOW holds ${JSON.stringify(entry)}, which is not a host, host:port, address or CIDR range. ` +
            'Write, for example: intranet.example,localhost:8080,10.1.0.0/16',
        );
      }
    }
  }

  /** Tells whether a host is listed by name, and so is allowed whatever it resolves to. */
  lists(host: string, port: number): boolean {
    const name = host.replace(/\.$/, '');
    return this.#names.has(name) || this.#names.has(`${name} ${port}`);
  }

  /** `address` is one that `host` resolved to. */
  allows(host: string, address: string, port: number): boolean {
    if (this.lists(host, port)) return true;
    const bare = address.replace(/%.*/, '');
    if (this.#ranges.some((rule) => (rule.port ?? port) === port && rule.range.check(bare, familyOf(bare))))
      return true;
    const target = embeddedIpv4(bare) ?? bare;
    // Of IPv6, only 2000::/3 is public.
    return (isIPv4(target) || /^[23][\da-f]{3}:/i.test(target)) && !this.#internal.check(target, familyOf(target));
  }

  #add(entry: string): void {
    if (isIP(entry) || /^[^/]+\/\d+$/.test(entry)) {
      this.#ranges.push({ range: rangesOf([entry]) });
      return;
    }
    const { host = '', port } = ENTRY.exec(entry)?.groups ?? {};
    // The name is normalised as in a URL, since it will be compared with one. This also refuses a bad host or port.
    const name = new URL(`http://${host}:${port ?? ''}`).hostname.replace(/^\[|[\].]$/g, '');
    const number = port === undefined ? undefined : Number(port);
    if (!isIP(name)) this.#names.add(number === undefined ? name : `${name} ${number}`);
    // "10.1" or "8080" would be read as some address that was never meant.
    else if (isIPv4(name) && name !== host) throw new Error('Not an address in full.');
    else this.#ranges.push({ range: rangesOf([name]), port: number });
  }
}

/** Gives the host as a socket takes it, and the port even if it is the scheme's default. */
export function endpointOf(url: { protocol: string; hostname: string; port: string }): { host: string; port: number } {
  return {
    host: url.hostname.replace(/^\[|\]$/g, ''),
    port: Number(url.port) || (url.protocol === 'https:' ? 443 : 80),
  };
}

export function rangesOf(ranges: string[]): BlockList {
  const list = new BlockList();
  for (const [address = '', prefix] of ranges.map((range) => range.split('/'))) {
    if (prefix === undefined) list.addAddress(address, familyOf(address));
    else list.addSubnet(address, Number(prefix), familyOf(address));
  }
  return list;
}

export function familyOf(address: string): 'ipv4' | 'ipv6' {
  return isIPv6(address) ? 'ipv6' : 'ipv4';
}

function embeddedIpv4(address: string): string | undefined {
  if (!isIPv6(address)) return undefined;
  const halves = new URL(`http://[${address}]`).hostname.slice(1, -1).split('::');
  const [front = [], back = []] = halves.map((half) => half.split(':').filter(Boolean));
  const groups = [...front, ...Array<string>(8 - front.length - back.length).fill('0'), ...back];
  const [, at] = Object.entries(IPV4_OFFSETS).find(([prefix]) => groups.join(':').startsWith(prefix)) ?? [];
  if (at === undefined) return undefined;
  const words = groups.slice(at, at + 2).map((group) => parseInt(group, 16));
  return words.flatMap((word) => [word >> 8, word & 0xff]).join('.');
}
