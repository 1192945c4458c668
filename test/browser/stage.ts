import { rmSync } from 'node:fs';
import { chromium, type Browser, type BrowserContextOptions, type Page } from 'playwright-core';
import type { EddyClient } from '#libs/client';
import { API_KEY, type EddyServer } from '../cluster/services/eddy.js';
import { newFolder } from '../cluster/services/service.js';
import { findProgram } from './find-program.js';
import { startServers, type ServerOptions } from './servers.js';

export { API_KEY };
export type StageOptions = ServerOptions;

export const LOG_VIOLATIONS = `addEventListener('securitypolicyviolation', (event) => console.error('Blocked by', event.violatedDirective, event.sourceFile))`;

/** A real server, from `dist`, on an empty data folder, and a real Chromium. */
export class Stage {
  /** Pages come from this address. */
  readonly url: string;
  /** In a cluster, it calls the server that the pages do not. */
  readonly client: EddyClient;
  /** Console errors, exceptions and violations of the content security policy, from every page. */
  readonly faults: string[] = [];

  private constructor(
    private readonly browser: Browser,
    readonly servers: EddyServer[],
    private readonly shared: string,
  ) {
    this.url = servers[0]!.url;
    this.client = servers.at(-1)!.client;
  }

  static async start(options: StageOptions = {}): Promise<Stage> {
    const executablePath = findProgram('CHROMIUM', ['chromium', 'chromium-browser', 'google-chrome']);
    const browser = await chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
    // The handlers of all the servers may leave files here for each other.
    const shared = newFolder('shared');
    try {
      return new Stage(
        browser,
        await startServers({ ...options, env: { ...options.env, SHARED_FOLDER: shared } }),
        shared,
      );
    } catch (error) {
      rmSync(shared, { recursive: true });
      await browser.close();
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
    await context.addInitScript(LOG_VIOLATIONS);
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
    // As in an `ApiError`, 0 stands for a call that got no answer.
    const words = status === 0 ? 'Failed to load resource: net::' : `responded with a status of ${status}`;
    this.faults.push(...this.faults.splice(0).filter((fault) => !fault.includes(words)));
  }

  async closePages(): Promise<void> {
    for (const context of this.browser.contexts()) await context.close();
  }

  async stop(): Promise<void> {
    await this.browser.close();
    await Promise.all(this.servers.map((server) => server.dispose()));
    rmSync(this.shared, { recursive: true });
  }
}
