import { spawnServer } from '../../apps/server/test/support.js';
import { OUTAGE_HANDLERS, playOutage } from './outage.js';

// This makes 1,500 runs, so only `npm run test:faults` runs it.
(process.env.EDDY_TEST_KILLS ? it : it.skip)(
  'ships each order once after an outage, through a bulk retry that is killed and given twice',
  async () => {
    const [args, env] = [['--handlers', OUTAGE_HANDLERS], { EDDY_GRPC_PORT: 'off' }];
    const { url, data, apiKey, client, stop } = await spawnServer({ args, env });
    const crash = async () => {
      await stop('SIGKILL');
      await spawnServer({ data, env, args: [...args, '--port', new URL(url).port] });
    };
    await playOutage({ url, apiKey, client, crash });
  },
  300_000,
);
