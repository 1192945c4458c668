import { useEffect, useState, type ReactNode } from 'react';
import { Button } from '../ui/button.js';
import { Field } from '../ui/field.js';
import { Loading, Notice } from '../ui/states.js';
import { useTitle } from './router.js';
import { resumeSession, signIn, signOut } from './session.js';
import { ThemeSwitch } from './theme.js';
import { isKeyRefused } from './queries.js';

export function SignIn(): ReactNode {
  const [resuming, setResuming] = useState(true);
  const [problem, setProblem] = useState<string>();
  const [key, setKey] = useState('');
  const [remember, setRemember] = useState(false);
  useTitle('Sign in');

  function refuse(error: Error): void {
    if (isKeyRefused(error)) signOut();
    setProblem(
      isKeyRefused(error)
        ? 'The server does not know this key. It may be incomplete, or have been revoked.'
        : error.message,
    );
  }
  useEffect(() => {
    resumeSession()
      .catch(refuse)
      .finally(() => setResuming(false));
  }, []);

  if (resuming) return <Loading />;
  return (
    <main className="sign-in">
      <form className="card stack" action={() => signIn(key.trim(), remember).catch(refuse)}>
        <div className="row spread">
          <img src="/favicon.svg" alt="" width={32} height={32} />
          <ThemeSwitch />
        </div>
        <h1>Sign in to Eddy</h1>
        <Field label="API key" hint="The first key is the server's `EDDY_API_KEY`.">
          {(id) => (
            <input id={id} type="password" required autoFocus value={key} onChange={(e) => setKey(e.target.value)} />
          )}
        </Field>
        <label className="check">
          <input type="checkbox" checked={remember} onChange={(event) => setRemember(event.target.checked)} />
          Stay signed in on this browser
        </label>
        {problem && <Notice tone="danger">{problem}</Notice>}
        <Button type="submit" variant="primary">
          Sign in
        </Button>
      </form>
    </main>
  );
}
