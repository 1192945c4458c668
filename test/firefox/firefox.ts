import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { WebSocket } from 'ws';
import { freePort, newFolder, Service } from '../cluster/services/service.js';
import { findProgram } from '../browser/find-program.js';
import { LOG_VIOLATIONS } from '../browser/stage.js';

export const ENTER = '\uE007';

const PATIENCE_MS = 30_000;

/** Firefox calls its maker's services unless told not to. With no look-up of names, one that is not listed fails too. */
const PREFERENCES = {
  'network.dns.disabled': true,
  'network.trr.mode': 5,
  'network.proxy.type': 0,
  'network.captive-portal-service.enabled': false,
  'network.connectivity-service.enabled': false,
  'services.settings.server': 'data:,#remote-settings-dummy/v1',
  'app.normandy.enabled': false,
  'browser.newtabpage.enabled': false,
  'browser.region.network.url': '',
  'datareporting.healthreport.uploadEnabled': false,
  'datareporting.policy.dataSubmissionEnabled': false,
  'datareporting.usage.uploadEnabled': false,
  'dom.push.connection.enabled': false,
  'extensions.update.enabled': false,
  'media.gmp-manager.updateEnabled': false,
};

/** A name is an element's label, or else its text. */
type Target = { css: string; name?: string };

const TEXT = '() => document.body.innerText';

/** Gives the middle of an element once it has come to rest, and a click there would reach it. */
const MIDDLE = `async (target) => {
  const { css, name } = JSON.parse(target);
  const nameOf = (one) => one.ariaLabel ?? (one.labels?.[0] ?? one).textContent.trim();
  const element = [...document.querySelectorAll(css)].findLast((one) => !name || nameOf(one) === name);
  if (!element) return '';
  element.scrollIntoView({ block: 'nearest' });
  const before = JSON.stringify(element.getBoundingClientRect());
  await new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)));
  const box = element.getBoundingClientRect();
  const [x, y] = [Math.round(box.x + box.width / 2), Math.round(box.y + box.height / 2)];
  const isReady = JSON.stringify(box) === before && !element.matches(':disabled, [aria-disabled=true]');
  return isReady && element.contains(document.elementFromPoint(x, y)) ? JSON.stringify({ x, y }) : '';
}`;

/** One tab of an ordinary Firefox, driven through WebDriver BiDi. Playwright needs commands that Firefox ESR lacks. */
export class Firefox {
  /** Console errors, exceptions and violations of the content security policy. */
  readonly faults: string[] = [];
  readonly #replies = new Map<number, (reply: any) => void>();
  #context = '';

  private constructor(
    private readonly service: Service,
    private readonly socket: WebSocket,
  ) {
    socket.on('message', (frame: Buffer) => {
      const message = JSON.parse(String(frame));
      if (message.type !== 'event') this.#replies.get(message.id)!(message);
      else if (message.params.level === 'error') this.faults.push(message.params.text);
    });
  }

  static async start(): Promise<Firefox> {
    const [folder, port] = [newFolder('firefox'), await freePort()];
    const program = findProgram('FIREFOX', ['firefox-esr', 'firefox']);
    const lines = Object.entries(PREFERENCES).map(
      ([name, value]) => `user_pref("${name}", ${JSON.stringify(value)});\n`,
    );
    writeFileSync(join(folder, 'user.js'), lines.join(''));
    let socket!: WebSocket;
    const service = new Service({
      folder,
      command: [
        program,
        '--headless',
        '--no-remote',
        '--profile',
        folder,
        '--remote-debugging-port',
        String(port),
        'about:blank',
      ],
      // With this variable, Firefox ends rather than connect to an outside address.
      env: { ...process.env, HOME: folder, MOZ_DISABLE_NONLOCAL_CONNECTIONS: '1' },
      signals: { stop: 'SIGTERM', kill: 'SIGTERM' },
      probe: () => once((socket = new WebSocket(`ws://127.0.0.1:${port}/session`)), 'open'),
    });
    await service.start();
    const firefox = new Firefox(service, socket);
    await firefox.#send('session.new', { capabilities: {} });
    await firefox.#send('session.subscribe', { events: ['log.entryAdded'] });
    await firefox.#send('script.addPreloadScript', { functionDeclaration: `() => ${LOG_VIOLATIONS}` });
    const { context } = await firefox.#send('browsingContext.create', { type: 'tab' });
    firefox.#context = context;
    await firefox.#send('browsingContext.setViewport', { context, viewport: { width: 1366, height: 768 } });
    return firefox;
  }

  async goto(url: string): Promise<void> {
    await this.#send('browsingContext.navigate', { context: this.#context, url, wait: 'complete' });
  }

  /** Waits until the page shows the text. */
  async sees(text: string): Promise<void> {
    await this.#until(text, async () => (await this.#call(TEXT))?.includes(text));
  }

  async click(target: Target): Promise<void> {
    await this.#point([{ type: 'pointerMove', ...(await this.#middleOf(target)) }, PRESS, RELEASE]);
  }

  async drag(target: Target, dx: number, dy: number): Promise<void> {
    const { x, y } = await this.#middleOf(target);
    const moves = [0.25, 0.5, 1].map((share) => ({ type: 'pointerMove', x: x + dx * share, y: y + dy * share }));
    await this.#point([{ type: 'pointerMove', x, y }, PRESS, ...moves, RELEASE]);
  }

  /** Clicks a field, and types after its text. */
  async type(target: Target, text: string): Promise<void> {
    await this.click(target);
    const actions = [...text].flatMap((value) => ['keyDown', 'keyUp'].map((type) => ({ type, value })));
    await this.#send('input.performActions', {
      context: this.#context,
      actions: [{ type: 'key', id: 'keys', actions }],
    });
  }

  stop(): Promise<void> {
    this.socket.terminate();
    return this.service.dispose();
  }

  #middleOf(target: Target): Promise<{ x: number; y: number }> {
    const value = JSON.stringify(target);
    return this.#until(value, async () => {
      const middle = await this.#call(MIDDLE, { type: 'string', value });
      return middle && JSON.parse(middle);
    });
  }

  async #until<Value>(what: string, ask: () => Promise<Value>): Promise<NonNullable<Value>> {
    for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(50)) {
      const value = await ask();
      if (value) return value;
    }
    throw new Error(`Firefox never showed ${what}. The page says:\n${await this.#call(TEXT)}`);
  }

  #point(actions: object[]): Promise<unknown> {
    return this.#send('input.performActions', {
      context: this.#context,
      actions: [{ type: 'pointer', id: 'mouse', actions }],
    });
  }

  async #call(functionDeclaration: string, ...args: object[]): Promise<string | undefined> {
    const call = { functionDeclaration, arguments: args, target: { context: this.#context }, awaitPromise: true };
    return (await this.#send('script.callFunction', call)).result?.value;
  }

  async #send(method: string, params: object): Promise<any> {
    const id = this.#replies.size;
    const reply = new Promise<any>((resolve) => this.#replies.set(id, resolve));
    this.socket.send(JSON.stringify({ id, method, params }));
    const { type, result, message } = await reply;
    if (type === 'error') throw new Error(`${method}: ${message}`);
    return result;
  }
}

const PRESS = { type: 'pointerDown', button: 0 };
const RELEASE = { type: 'pointerUp', button: 0 };
