import { once } from 'node:events';
import { createServer } from 'node:http';

const BOOKS = ['Emma', 'Kim', 'Ulysses', 'Dracula', 'Walden', 'Candide', 'Ivanhoe'].map((title) => ({ title }));

export default {
  /** Stands in for a real API: a server on loopback that turns its second request away, as a rate limit would. */
  async sample_api() {
    let requests = 0;
    const server = createServer((request, response) => {
      response.setHeader('connection', 'close');
      if (++requests === 2) return response.writeHead(429, { 'retry-after': '0' }).end();
      const query = new URL(request.url, 'http://localhost').searchParams;
      const from = Number(query.get('cursor'));
      const to = from + Number(query.get('limit'));
      response.writeHead(200, { 'content-type': 'application/json' });
      response.end(JSON.stringify({ books: BOOKS.slice(from, to), next: to < BOOKS.length ? String(to) : null }));
    });
    await once(server.unref().listen(0, '127.0.0.1'), 'listening');
    return { url: `http://127.0.0.1:${server.address().port}` };
  },
};
