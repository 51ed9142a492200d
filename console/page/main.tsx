import { render, type VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { type Failure, happenings, token } from './api.ts';
import { Shell } from './shell.tsx';
import { SignIn } from './sign-in.tsx';
import { applyTheme } from './theme.tsx';

function App(): VNode {
  const [visit, setVisit] = useState<{ signedIn: boolean; why?: Failure }>({ signedIn: token.get() !== null });
  useEffect(() => {
    happenings.addEventListener('signed-out', (event) =>
      setVisit({ signedIn: false, why: (event as CustomEvent).detail ?? undefined }),
    );
  }, []);
  return visit.signedIn ? <Shell /> : <SignIn why={visit.why} onDone={() => setVisit({ signedIn: true })} />;
}

applyTheme();
render(<App />, document.getElementById('app') as HTMLElement);
