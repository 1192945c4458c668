import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ROOT, Sandbox } from './support/eddy.js';

const FLOW = /^```yaml\n# (\S+)\n([^]*?)^```/gm;
const SESSION = /^```sh\n([^`]*)```\n\n```json\n([^`]*)```/gm;
const YAML = /^```yaml\n([^]*?)^```/gm;

const PAGES = [
  'README.md',
  ...['docs', 'examples'].flatMap((folder) =>
    readdirSync(join(ROOT, folder), { recursive: true, encoding: 'utf8' })
      .filter((name) => name.endsWith('.md'))
      .map((name) => join(folder, name)),
  ),
];

const read = (page: string) => readFileSync(join(ROOT, page), 'utf8');
const proseOf = (page: string) => read(page).replace(/^```[^]*?^```/gm, '');

/** As GitHub makes them from headings. */
const anchorsOf = (page: string) =>
  [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading!
      .toLowerCase()
      .replace(/[^\p{L}\p{N}_ -]/gu, '')
      .replaceAll(' ', '-'),
  );

it('every relative link leads to a file, and to a heading in it', () => {
  const links = PAGES.flatMap((page) =>
    [
      ...proseOf(page)
        .replace(/`[^`\n]*`/g, '')
        .matchAll(/\]\((?!\w+:)([^)#]*)(?:#([^)]*))?\)/g),
    ].map(([, path, anchor]) => ({
      page,
      target: path ? join(dirname(page), path) : page,
      anchor,
    })),
  );
  expect(links).not.toEqual([]);
  expect(
    links.filter(
      ({ target, anchor }) => !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(target).includes(anchor)),
    ),
  ).toEqual([]);
});

const flowsIn = (page: string) =>
  [...read(page).matchAll(YAML)].map(([, text]) => text!).filter((text) => /^(do|nodes|pipeline):/m.test(text));

// The flows of diagnostics.md are wrong on purpose, and libs/flow checks them.
it.each(PAGES.filter((page) => !page.endsWith('diagnostics.md') && flowsIn(page).length > 0))(
  'the flows of %s are valid',
  async (page) => {
    const box = new Sandbox();
    const files = flowsIn(page).map((flow, index) =>
      box.write(/^# (\S+\.yaml)\n/.exec(flow)?.[1] ?? `${index}.yaml`, flow),
    );
    for (const file of files) expect((await box.eddy(['validate', file, '--json'])).json).toMatchObject({ ok: true });
  },
);

it.each(['nested-flows', 'language', 'loops-and-state', 'failure-and-recovery'])(
  'the examples of %s.md give their results',
  async (name) => {
    const page = read(`docs/${name}.md`);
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
