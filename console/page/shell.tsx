import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { Session, ShimSummary } from '../api/session.ts';
import { signOut, useView } from './api.ts';
import { labelOf } from './figures.ts';
import { pages } from './pages/index.ts';
import { linkTo, type Page } from './pages/page.ts';
import { Brand, Empty, Loading } from './parts/layout.tsx';
import { stageOf } from './parts/stepper.tsx';
import { ThemeSwitch } from './theme.tsx';

export function Shell(): VNode {
  const place = usePlace();
  const loaded = useView('session');
  const page = pages.find(({ path }) => path === place.get('page')) ?? pages[0];
  const shims = loaded.data?.shims ?? [];
  // A link to a server that is not there must not show another's readiness in its place.
  const shim = place.has('shim') ? shims.find(({ name }) => name === place.get('shim')) : shims[0];
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => {
    document.title = `${page.title} · Cutover`;
    heading.current?.focus();
  }, [page]);

  return (
    <div class="shell">
      <header class="sidebar">
        <Brand />
        <nav aria-label="Pages">
          {pages.map(({ path, title, icon }) => (
            <a href={linkTo(path, shim?.name)} aria-current={path === page.path ? 'page' : undefined}>
              <svg viewBox="0 0 24 24" aria-hidden="true">
                <path d={icon} />
              </svg>
              {title}
            </a>
          ))}
        </nav>
        <div class="account">
          <ThemeSwitch />
          <p class="small muted">
            Signed in as <strong>{loaded.data?.operator}</strong>
          </p>
          <button type="button" onClick={() => signOut()}>
            Sign out
          </button>
        </div>
      </header>
      <main class="stack">
        <div>
          <h1 ref={heading} tabIndex={-1}>
            {page.title}
          </h1>
          <p class="muted">{page.summary}</p>
        </div>
        <Loading loaded={loaded}>{(session) => <Content page={page} session={session} shim={shim} />}</Loading>
      </main>
    </div>
  );
}

function Content({ page, session, shim }: { page: Page; session: Session; shim?: ShimSummary }): VNode {
  if ('View' in page) return <page.View session={session} />;
  if (session.shims.length === 0) {
    return (
      <Empty title="No legacy server is granted to you" command="cutover token list">
        Add one under `legacy` in the configuration, or sign in with a token that is granted its product.
      </Empty>
    );
  }
  return (
    <>
      <nav class="servers" aria-label="Legacy servers">
        {session.shims.map((one) => (
          <a href={linkTo(page.path, one.name)} aria-current={one === shim ? 'true' : undefined}>
            <strong>{one.name}</strong>
            <span class={`stage ${stageOf(one)}`}>{labelOf(stageOf(one))}</span>
          </a>
        ))}
      </nav>
      {shim ? (
        <page.ShimView key={shim.name} session={session} shim={shim} />
      ) : (
        <Empty title="No such legacy server is granted to you">Choose one above.</Empty>
      )}
    </>
  );
}

function usePlace(): URLSearchParams {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = (): void => setHash(location.hash);
    addEventListener('hashchange', follow);
    follow();
    return () => removeEventListener('hashchange', follow);
  }, []);
  return new URLSearchParams(hash.slice(1));
}
