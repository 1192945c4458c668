import { useStage } from './harness.js';
import { API_KEY } from './stage.js';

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
