import { useStage } from './harness.js';
import { API_KEY } from './stage.js';
import { sees } from './watching.js';

const stage = useStage();

it('signs every tab out that was signed in by the remembered key', async () => {
  const first = await stage().open('/flows', { key: null });
  await first.getByLabel('Stay signed in').check();
  await first.getByLabel('API key').fill(API_KEY);
  await first.keyboard.press('Enter');
  await first.getByRole('navigation', { name: 'Main' }).waitFor();
  const second = await first.context().newPage();
  await second.goto('/flows');
  await second.getByRole('navigation', { name: 'Main' }).waitFor();

  await first.getByRole('button', { name: 'Sign out' }).click();
  await second.getByLabel('API key').waitFor();
  await second.reload();
  await second.getByLabel('API key').waitFor();
  expect(await second.evaluate('JSON.stringify([localStorage, sessionStorage])')).not.toContain(API_KEY);
});

it('says plainly why a key is turned down', async () => {
  const { client } = stage();
  const revoked = await client.keys.create('revoked', 'read');
  await stage().servers[0]!.client.keys.revoke(revoked.id);
  const page = await stage().open('/flows', { key: null });
  for (const [key, why] of [
    ['eddy_abc…', 'This has “…” in it, which no key has'],
    [`Bearer ${API_KEY}`, 'a space or an invisible character'],
    [revoked.key, 'It may be incomplete, or have been revoked'],
    [`${API_KEY}\u200b`, 'a space or an invisible character'],
  ] as const) {
    await page.getByLabel('API key').fill(key);
    await page.keyboard.press('Enter');
    await sees(page.getByRole('alert'), why);
  }
  stage().forgive(401);
});
