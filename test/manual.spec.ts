import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Sandbox } from './support/eddy.js';

const FLOW = /^```yaml\n# (\S+)\n([^]*?)^```/gm;
const SESSION = /^```sh\n([^`]*)```\n\n```json\n([^`]*)```/gm;

it.each(['language', 'loops-and-state', 'failure-and-recovery'])(
  'the examples of %s.md give their results',
  async (name) => {
    const page = readFileSync(join(__dirname, '../docs', `${name}.md`), 'utf8');
    const box = new Sandbox();
    for (const [, file, flow] of page.matchAll(FLOW)) box.write(file!, flow!);
    const sessions = [...page.matchAll(SESSION)];
    expect(sessions).toHaveLength(page.match(/^```sh$/gm)!.length);

    for (const [, commands, result] of sessions) {
      let reply;
      for (const command of commands!.trim().split('\n')) {
        const words = [...command.matchAll(/'(.*?)'|\S+/g)].map(([word, quoted]) => quoted ?? word);
        reply = await box.eddy([
          ...words.slice(1).map((word) => (word.endsWith('.yaml') ? box.path(word) : word)),
          '--json',
        ]);
      }
      expect(reply!.json).toMatchObject(JSON.parse(result!));
    }
  },
);
