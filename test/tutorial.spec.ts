import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { BUILT_COMMAND, ROOT, Sandbox } from './support/eddy.js';

const FILE = /^```(?:yaml|js)\n(?:#|\/\/) (\S+)\n([^]*?)^```/gm;
/** Commands, and the text that the page next says they print. */
const SESSION = /^```sh\n((?:\w+=\w+ )?eddy [^`]*)```\n[^`]*```text\n([^`]*)```/gm;

/** Gives what a shell prints for the commands, up to the last expected line, since `serve` does not end by itself. */
function shell(cwd: string, commands: string, last: string) {
  const script = `eddy() { exec "${process.execPath}" "${BUILT_COMMAND}" "$@"; }\n${commands.replace(/^(?!.* serve ).+$/gm, '($&)')}`;
  const child = spawn('bash', ['-c', script], { cwd, env: { ...process.env, EDDY_PORT: '0', EDDY_API_KEY: '' } });
  let printed = '';
  child.stdout.on('data', (text) => (printed += text).includes(last) && commands.includes(' serve ') && child.kill());
  child.stderr.resume();
  return new Promise<string>((resolve) => child.on('close', () => resolve(printed)));
}

it('prints what the tutorial says, at every step', async () => {
  const page = readFileSync(join(ROOT, 'docs/tutorial.md'), 'utf8');
  const box = new Sandbox();
  for (const [, name, body] of page.matchAll(FILE)) box.write(name!, body!);
  const sessions = [...page.matchAll(SESSION)];
  // All but the one that installs the command.
  expect(sessions).toHaveLength(page.match(/^```sh$/gm)!.length - 1);

  for (const [, commands, output] of sessions) {
    const lines = output!.trimEnd().split('\n');
    const printed = await shell(box.folder, commands!, lines.at(-1)!);
    for (const line of lines) expect(printed).toContain(line);
  }
});
