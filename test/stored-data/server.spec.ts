import { join } from 'node:path';
import { EsdbDouble } from '../../libs/event-store/test/esdb-double/server.js';
import { serveWith } from './launch.js';
import { FOLDER_FILES } from './server/files.js';
import { describeStoredServer } from './server/suite.js';
import { HANDLERS, SERVER_FIXTURES } from './server/world.js';

describeStoredServer({
  name: 'sqlite',
  async restore(fixture, folder) {
    const data = join(folder, 'data');
    for (const name of FOLDER_FILES) fixture.copy(name, data);
    return { serve: serveWith('--data', data, '--handlers', HANDLERS), read: ['--data', data] };
  },
  hasReadModels: true,
});

describeStoredServer({
  name: 'esdb',
  async restore(fixture, folder) {
    const double = new EsdbDouble(fixture.copy('events.jsonl', folder));
    const url = await double.listen();
    const serve = [join(SERVER_FIXTURES, 'serve-alone.cjs'), url, HANDLERS];
    return { serve, read: ['--store', url], close: () => double.close() };
  },
  hasReadModels: false,
});
