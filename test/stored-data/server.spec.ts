import { join } from 'node:path';
import { launchDouble, serveWith } from './launch.js';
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
    const { url, kill } = await launchDouble(fixture.copy('events.jsonl', folder));
    const serve = [join(SERVER_FIXTURES, 'serve-alone.cjs'), url, HANDLERS];
    return { serve, read: ['--store', url], close: kill };
  },
  hasReadModels: false,
});
