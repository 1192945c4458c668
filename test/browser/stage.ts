import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { chromium, type Browser, type BrowserContextOptions, type Page } from 'playwright-core';
import { createClient, type EddyClient } from '#libs/client';

export const API_KEY = 'a-key-for-the-console-under-test';

export interface StageOptions {
  flows?: string;
  handlers?: string;
}

/** A real server, from `dist`, on an empty data folder, and a real Chromium. */
export class Stage {
  readonly client: EddyClient;
  /** Console errors, exceptions and violations of the content security policy, from every page. */
  readonly faults: string[] = [];

  private constructor(
    readonly url: string,
    private readonly browser: Browser,
    private readonly server: ChildProcess,
    private readonly data: string,
  ) {
    this.client = createClient({ url, apiKey: API_KEY });
  }

  static async start(options: StageOptions = {}): Promise<Stage> {
    const executablePath = findChromium();
    const data = mkdtempSync(join(tmpdir(), 'eddy-browser-'));
    const flags = Object.entries({ ...options, port: '0', data }).flatMap(([name, value]) => [`--${name}`, value]);
    const server = spawn(process.execPath, ['dist/apps/cli/src/main.js', 'serve', ...flags], {
      env: { ...process.env, EDDY_API_KEY: API_KEY },
    });
    try {
      const args = ['--disable-gpu', '--disable-quic'];
      return new Stage(await addressOf(server), await chromium.launch({ executablePath, args }), server, data);
    } catch (error) {
      server.kill();
      throw error;
    }
  }

  /** A page in a fresh profile at laptop size, signed in unless `key` is null. */
  async open(
    path: string,
    { key = API_KEY, ...options }: BrowserContextOptions & { key?: string | null } = {},
  ): Promise<Page> {
    const context = await this.browser.newContext({
      baseURL: this.url,
      viewport: { width: 1366, height: 768 },
      ...options,
    });
    context.setDefaultTimeout(15_000);
    context.on('weberror', (error) => this.faults.push(String(error.error().stack)));
    context.on('console', (message) => void (message.type() === 'error' && this.faults.push(message.text())));
    await context.addInitScript(
      `addEventListener('securitypolicyviolation', (event) => console.error('Blocked by', event.violatedDirective, event.sourceFile))`,
    );
    const page = await context.newPage();
    await page.goto(path);
    if (key !== null) {
      await page.getByLabel('API key').fill(key);
      await page.keyboard.press('Enter');
      await page.getByRole('navigation', { name: 'Main' }).waitFor();
    }
    return page;
  }

  /** Chromium logs each refused call as an error. This forgives those that a test has caused on purpose. */
  forgive(status: number): void {
    this.faults.push(
      ...this.faults.splice(0).filter((fault) => !fault.includes(`responded with a status of ${status}`)),
    );
  }

  async closePages(): Promise<void> {
    for (const context of this.browser.contexts()) await context.close();
  }

  async stop(): Promise<void> {
    await this.browser.close();
    if (this.server.kill('SIGKILL')) await once(this.server, 'exit');
    rmSync(this.data, { recursive: true, force: true });
  }
}

function addressOf(server: ChildProcess): Promise<string> {
  return new Promise((resolve, reject) => {
    let said = '';
    function listen(chunk: Buffer): void {
      said = (said + chunk.toString()).slice(-10_000);
      const address = /http:\/\/127\.0\.0\.1:\d+/.exec(said);
      if (address) resolve(address[0]);
    }
    server.stdout!.on('data', listen);
    server.stderr!.on('data', listen);
    server.on('exit', () => reject(new Error(`The server did not start.\n${said}`)));
  });
}

function findChromium(): string {
  const names = ['chromium', 'chromium-browser', 'google-chrome'];
  const onPath = (process.env.PATH ?? '').split(delimiter).flatMap((folder) => names.map((name) => join(folder, name)));
  const found = process.env.CHROMIUM ?? onPath.find((path) => existsSync(path));
  if (found === undefined) throw new Error('Chromium is not on PATH. Install it, or set CHROMIUM to its path.');
  return found;
}
