import { Inject, Injectable, Module, Scope, type Provider } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import * as z from 'zod';
import { EddyHandler, EddyModule, EddyService, type EddyModuleOptions } from '#libs/nest';
import { serveHere, temporaryFolder, until } from '../apps/server/test/support.js';

@Injectable()
class Stock {
  isOpen = false;
  /** A call waits for this before it takes anything. */
  gate: Promise<void> = Promise.resolve();
  calls = 0;

  onApplicationBootstrap() {
    this.isOpen = true;
  }

  onModuleDestroy() {
    this.isOpen = false;
  }

  async take(sku: string) {
    const wasOpen = this.isOpen;
    this.calls += 1;
    await this.gate;
    if (!wasOpen || !this.isOpen) throw new Error('The stock is closed.');
    return `r-${sku}`;
  }
}

@Injectable()
class Orders {
  constructor(
    @Inject(Stock) private readonly stock: Stock,
    @Inject(EddyService) readonly eddy: EddyService,
  ) {}

  @EddyHandler({ params: z.object({ sku: z.string().default('a') }), returns: z.object({ rid: z.string() }) })
  async reserve({ sku }: { sku: string }) {
    return { rid: await this.stock.take(sku) };
  }
}

const FLOW = { do: [{ step: 'reserve' }], outputs: { rid: 'reserve.rid' } };

async function boot(options: EddyModuleOptions, more: Provider[] = []) {
  @Module({
    imports: [EddyModule.forRootAsync({ useFactory: async () => options })],
    providers: [Stock, Orders, ...more],
  })
  class App {}
  const app = await NestFactory.createApplicationContext(App, { logger: false, abortOnError: false });
  return { app, stock: app.get(Stock), eddy: app.get(Orders).eddy };
}

describe('with a data folder', () => {
  it("runs providers' methods, with their schemas, and carries a run on after a restart", async () => {
    const data = temporaryFolder();
    const first = await boot({ data }, [{ provide: 'alias', useExisting: Orders }]);
    expect(first.eddy.engine.validate({ ...FLOW, outputs: { rid: 'reserve.ridd' } }).ok).toBe(false);
    expect(() => first.eddy.client).toThrow('Use "engine"');
    first.stock.gate = new Promise(() => {});
    const { id } = await first.eddy.engine.start(FLOW);
    await until(() => first.stock.calls === 1);
    await first.app.close();

    const second = await boot({ data });
    await until(() => second.stock.calls === 1);
    expect((await second.eddy.engine.wait(id)).outputs).toEqual({ rid: 'r-a' });
    await second.app.close();
  });

  it("gives the engine to a provider's own hook", async () => {
    let outputs: unknown;
    const useFactory = (eddy: EddyService) => ({
      onModuleInit: async () => ({ outputs } = await eddy.engine.run({ do: [{ step: 'echo' }], outputs: { n: '1' } })),
    });
    await (await boot({ memory: true }, [{ provide: 'early', useFactory, inject: [EddyService] }])).app.close();
    expect(outputs).toEqual({ n: 1 });
  });
});

describe("with a server's address", () => {
  it('is a client and a worker, and finishes the steps in hand before its providers stop', async () => {
    const server = await serveHere();
    const [{ key: apiKey }, { key: workerApiKey }] = [
      await server.client.keys.create('app', 'run'),
      await server.client.keys.create('app-worker', 'worker'),
    ];
    const { app, eddy, stock } = await boot({ url: server.url, apiKey, workerApiKey });
    await server.client.flows.commit('order', FLOW);
    let open!: () => void;
    stock.gate = new Promise((resolve) => (open = resolve));
    const { id } = await eddy.client.runs.start('order');
    await until(() => stock.calls === 1);
    const closed = app.close();
    setTimeout(open, 50);
    await closed;
    expect((await server.client.runs.get(id, { wait: 30 })).outputs).toEqual({ rid: 'r-a' });
    expect(() => eddy.engine).toThrow('Use "client"');

    await expect(boot({ url: server.url, apiKey })).rejects.toMatchObject({ name: 'WorkerError', code: 'forbidden' });

    const hasty = await boot({ url: server.url, apiKey, workerApiKey, graceSeconds: 0 });
    hasty.stock.gate = new Promise(() => {});
    await hasty.eddy.client.runs.start('order');
    await until(() => hasty.stock.calls === 1);
    await hasty.app.close();
  });
});

describe('does not start', () => {
  it.each([{}, { url: undefined, apiKey: 'k' }, { url: 'http://127.0.0.1:1', data: 'x' }])(
    'with the options %j',
    (options) => expect(boot(options as EddyModuleOptions)).rejects.toThrow('exactly one of'),
  );

  class Twin {
    @EddyHandler('reserve')
    book() {}
  }
  class Heir extends Twin {}
  class PerRequest {
    @EddyHandler()
    greet() {}
  }

  it.each<[Provider, string]>([
    [Heir, 'Orders.reserve and Heir.book both give the handler "reserve"'],
    [
      { provide: PerRequest, useClass: PerRequest, scope: Scope.REQUEST },
      'PerRequest.greet needs a provider of the default scope',
    ],
    [
      { provide: 'eager', useFactory: (eddy: EddyService) => eddy.engine, inject: [EddyService] },
      'not in a constructor',
    ],
  ])('with a provider that cannot work (%#)', (provider, message) =>
    expect(boot({ memory: true }, [provider])).rejects.toThrow(message),
  );
});
