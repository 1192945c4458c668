import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium, firefox, type Browser } from 'playwright-core';

export const IS_FIREFOX = process.env.EDDY_TEST_BROWSER === 'firefox';

export function launchBrowser(): Promise<Browser> {
  // This channel drives an ordinary Firefox through WebDriver BiDi.
  if (IS_FIREFOX)
    return firefox.launch({ channel: 'moz-firefox', executablePath: find('FIREFOX', ['firefox-esr', 'firefox']) });
  const executablePath = find('CHROMIUM', ['chromium', 'chromium-browser', 'google-chrome']);
  return chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
}

function find(variable: string, names: string[]): string {
  const onPath = (process.env.PATH ?? '').split(delimiter).flatMap((folder) => names.map((name) => join(folder, name)));
  const found = process.env[variable] ?? onPath.find((path) => existsSync(path));
  if (found === undefined) throw new Error(`${names[0]} is not on PATH. Install it, or set ${variable} to its path.`);
  return found;
}
