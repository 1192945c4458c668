/** `unsent` means that no byte of a request left. `broken` means that the other side may have acted on it. */
export type ConnectionFault = 'unsent' | 'broken';

/** Each sign is tested against one field of an error. Some clients give no code, so their messages are listed. */
type Signs = Partial<Record<'code' | 'syscall' | 'name' | 'message', RegExp>>;

const UNSENT: Signs = {
  code: /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_(CONNECT_TIMEOUT|INVALID_ARG|PRX_CONN|PRX_TLS))$|CERT|^UNABLE_TO_VERIFY/,
  syscall: /^(connect|getaddrinfo)$/,
  message:
    /before secure TLS connection was established|when HTTP Tunneling$|^Connection terminated due to connection timeout$/,
};

const BROKEN: Signs = {
  code: anyOf(
    // Sockets, streams and HTTP/2.
    'ECONNRESET|ECONNABORTED|EPIPE|ETIMEDOUT|ESOCKETTIMEDOUT|EHOSTUNREACH|ENETUNREACH|ENETRESET|ENETDOWN',
    'ERR_SOCKET_(CLOSED|TIMEOUT)|ERR_STREAM_PREMATURE_CLOSE|ERR_HTTP2_(STREAM_ERROR|STREAM_CANCEL|SESSION_ERROR)',
    // Undici, and so `fetch`.
    'UND_ERR_(SOCKET|HEADERS_TIMEOUT|BODY_TIMEOUT|ABORTED|RES_CONTENT_LENGTH_MISMATCH)|HPE_\\w+',
    // PostgreSQL's states for a lost connection and a server that shuts down, and then MySQL's clients.
    '08006|08007|57P01|57P02|PROTOCOL_(CONNECTION_LOST|SEQUENCE_TIMEOUT)',
  ),
  // A handler's own timeout ends a request with one of these, which do not say how far the request had got.
  name: /^(TimeoutError|AbortError)$/,
  message:
    /\b(other side closed|socket hang up|socket closed unexpectedly|connection (terminated|reset|lost)|(query read|socket) timeout|command timed out)\b/i,
};

/** This bounds the search, since causes can form a circle. */
const ERRORS_MAX = 32;

/** Tells what a thrown value and its causes say about a connection, if anything. It never throws. */
export function connectionFaultOf(thrown: unknown): ConnectionFault | undefined {
  let left = ERRORS_MAX;
  const faultOf = (error: unknown): ConnectionFault | undefined => {
    if (typeof error !== 'object' || error === null || left-- <= 0) return undefined;
    if (shows(error, UNSENT)) return 'unsent';
    // Causes know better than what wraps them: a timeout whose causes are all failed connects sent nothing.
    const { cause, errors } = error as Partial<AggregateError>;
    const below = [cause, ...(Array.isArray(errors) ? (errors as unknown[]).slice(0, ERRORS_MAX) : [])].map(faultOf);
    if (below.includes('broken')) return 'broken';
    if (below.includes('unsent')) return 'unsent';
    return shows(error, BROKEN) ? 'broken' : undefined;
  };
  try {
    return faultOf(thrown);
  } catch {
    // A getter threw, so this is no error of a network client.
    return undefined;
  }
}

function shows(error: object, signs: Signs): boolean {
  return Object.entries(signs).some(([field, sign]) => {
    const value = (error as Record<string, unknown>)[field];
    return typeof value === 'string' && sign.test(value);
  });
}

function anyOf(...patterns: string[]): RegExp {
  return new RegExp(`^(${patterns.join('|')})$`);
}
