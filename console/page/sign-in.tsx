import type { VNode } from 'preact';
import { type Failure, signIn } from './api.ts';
import { Field, useSubmit } from './parts/form.tsx';
import { Brand, Problem } from './parts/layout.tsx';

export function SignIn({ why, onDone }: { why?: Failure; onDone(): void }): VNode {
  const { onSubmit, busy, failure } = useSubmit((values) => signIn(values.token?.trim() ?? '').then(onDone));
  return (
    <main class="sign-in">
      <form class="card stack" method="post" onSubmit={onSubmit}>
        <Brand />
        <h1>Sign in</h1>
        <p class="muted">Review the evidence, and decide when a legacy server can be switched off.</p>
        <Field label="Operator token">
          {(id) => <input id={id} name="token" type="password" autocomplete="off" required />}
        </Field>
        <Problem failure={failure ?? why} />
        <button type="submit" class="primary" disabled={busy}>
          Sign in
        </button>
        <p class="muted small">No token yet? Run this where the server runs:</p>
        <pre>cutover token create --name NAME --scope operator --grant 'PRODUCT/*'</pre>
      </form>
    </main>
  );
}
