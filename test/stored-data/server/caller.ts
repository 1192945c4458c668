import { createHmac } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { createClient, type EddyClient } from '#libs/client';
import type { RunView } from '#libs/engine';

export const HOOK_SECRET = 'the secret of the stored webhook';
/** 2⁵³ + 1, which a double cannot hold. */
export const ACCOUNT = '9007199254740993';

const PATIENCE_MS = 50_000;

export const hasEnded = ({ ended_at }: Pick<RunView, 'ended_at'>) => ended_at !== null;

/** Asks until the answer is truthy, and gives it. */
export async function until<Answer>(what: string, ask: () => Answer | Promise<Answer>, patienceMs = PATIENCE_MS) {
  for (const deadline = Date.now() + patienceMs; Date.now() < deadline; await sleep(50)) {
    const answer = await ask();
    if (answer) return answer;
  }
  throw new Error(`Gave up waiting for ${what}.`);
}

/** One organisation's use of the HTTP API. */
export class Caller {
  readonly client: EddyClient;

  constructor(
    private readonly url: string,
    private readonly apiKey: string,
  ) {
    this.client = createClient({ url, apiKey });
  }

  /** The input `account` goes as a JSON number, which the typed client cannot write. */
  start(flow: string, body: object, idempotencyKey?: string) {
    const headers = {
      authorization: `Bearer ${this.apiKey}`,
      ...(idempotencyKey && { 'idempotency-key': idempotencyKey }),
    };
    return this.post(`/v1/flows/${flow}/runs`, headers, JSON.stringify(body).replace(`"${ACCOUNT}"`, ACCOUNT));
  }

  deliver(id: string) {
    const body = JSON.stringify({ id });
    const signature = createHmac('sha256', HOOK_SECRET).update(body).digest('hex');
    return this.post('/hooks/default/note', { 'x-hub-signature-256': signature }, body);
  }

  reach(id: string, status: RunView['status']) {
    return until(`${id} to be ${status}`, async () => (await this.client.runs.get(id)).status === status);
  }

  /** Gives a run all that it waits for until it ends, and says what that was. */
  async finish(id: string) {
    const asked: string[] = [];
    await until(`${id} to end`, async () => {
      const run = await this.client.runs.get(id);
      if (run.status === 'paused') await this.client.runs.resume(id);
      for (const entry of run.waiting.filter(({ key }) => !asked.includes(key))) {
        asked.push(entry.key);
        if ('event' in entry) await this.client.emit({ event: entry.event, correlation: entry.correlation, data: 900 });
        else await this.client.runs.answer(id, { key: entry.key, decision: 'approved' });
      }
      return hasEnded(run);
    });
    return asked;
  }

  private async post(route: string, headers: Record<string, string>, body: string) {
    const reply = await fetch(this.url + route, {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...headers },
      body,
    });
    const { id, code } = (await reply.json()) as { id: string; code?: string };
    return { id, code };
  }
}
