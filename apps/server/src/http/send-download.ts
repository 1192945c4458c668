import type { FastifyReply } from 'fastify';
import type { Download } from '#libs/client';

/** The bytes are a user's, and the console keeps an API key in this origin, so no browser may show them as a page. */
export const INERT_HEADERS = {
  'content-security-policy': "sandbox; default-src 'none'",
  'x-content-type-options': 'nosniff',
  'cache-control': 'no-store',
};

export function sendDownload({ data, content_type, filename }: Download, reply: FastifyReply): void {
  void reply
    .headers({ ...INERT_HEADERS, 'content-type': content_type, 'content-disposition': dispositionOf(filename) })
    .send(data);
}

/** RFC 6266 gives the name twice: in ASCII for clients such as curl, and percent-encoded for the rest. */
function dispositionOf(filename: string): string {
  const ascii = filename.replace(/[^\w .()-]/g, '_');
  const encoded = encodeURIComponent(filename).replace(/['()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16)}`);
  return `attachment; filename="${ascii}"; filename*=UTF-8''${encoded}`;
}
