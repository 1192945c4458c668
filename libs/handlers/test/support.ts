import { once } from 'node:events';
import { createServer, type RequestListener, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import type { AttemptResult } from '#libs/engine';
import { type Handler, type HandlerCall, HandlerRegistry } from '#libs/handlers';

export const callOf = (handler: string, params: any = {}, more: Partial<HandlerCall> = {}): HandlerCall => ({
  runId: 'r1',
  key: 'a',
  attempt: 1,
  idempotencyKey: 'r1-a',
  handler,
  params,
  late: undefined,
  timeoutSeconds: 30,
  onCharge: () => {},
  ...more,
});

export const attempt = (registry: HandlerRegistry, ...call: Parameters<typeof callOf>) =>
  new Promise<AttemptResult & { output?: any }>((resolve) => registry.start(callOf(...call), resolve));

export const run = (handler: Handler, params?: any, more?: Partial<HandlerCall>) =>
  attempt(new HandlerRegistry({ handler }), 'handler', params, more);

/** Marks the parameters at these dotted paths as late templates. */
export const late = (paths: string[], scope = {}, missing: 'error' | 'empty' = 'error'): Partial<HandlerCall> => ({
  late: {
    templates: paths.map((path) => ({ path: path.split('.'), ...(path === 'url' && { url: true as const }) })),
    scope,
    missing,
  },
});

export const withSecret = (secret: string) => ({
  access: { environment: { EDDY_SECRET_T: secret }, allowEnv: [], allowRead: [] },
});

export const failure = (code: string, text: string) => ({ error: { code, message: expect.stringContaining(text) } });

/** A failure after which the handler's effect may stand. */
export const unsure = (text: string) => ({ ...failure('step_error', text), unsure: true });

const root = mkdtempSync(join(tmpdir(), 'eddy-handlers-'));
afterAll(() => rmSync(root, { recursive: true }));

export function folderWith(files: Record<string, string | Buffer>) {
  const folder = mkdtempSync(join(root, 'case-'));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

export const servers: Server[] = [];
afterEach(() => {
  for (const server of servers.splice(0)) server.close().closeAllConnections();
});

export async function serve(listener: RequestListener) {
  const server = createServer(listener).listen(0, '127.0.0.1');
  servers.push(server);
  await once(server, 'listening');
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}
