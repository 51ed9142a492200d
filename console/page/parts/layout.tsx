import type { ComponentChildren, VNode } from 'preact';
import type { Failure, Loaded } from '../api.ts';

export type Tone = 'good' | 'bad' | 'warn' | 'plain';

const SIGNS: Record<Tone, string> = {
  good: 'M3 8.5l3.2 3.2L13 4.8',
  bad: 'M4 4l8 8M12 4l-8 8',
  warn: 'M8 3v6M8 12.5v.5',
  plain: 'M4 8h8',
};

interface Parent {
  children?: ComponentChildren;
}

export function Brand(): VNode {
  return (
    <p class="brand">
      <img src="/console/icon.svg" alt="" width="28" height="28" />
      Cutover
    </p>
  );
}

export function Card({ title, aside, children }: Parent & { title: string; aside?: ComponentChildren }): VNode {
  return (
    <section class="card stack" aria-label={title}>
      <header>
        <h2>{title}</h2>
        {aside && <div class="muted small">{aside}</div>}
      </header>
      {children}
    </section>
  );
}

export function Sign({ tone }: { tone: Tone }): VNode {
  return (
    <svg class="sign" viewBox="0 0 16 16" aria-hidden="true">
      <path d={SIGNS[tone]} />
    </svg>
  );
}

/** A status, which always has a sign and a word beside its colour. */
export function Badge({ tone, children }: Parent & { tone: Tone }): VNode {
  return (
    <span class={`badge ${tone}`}>
      <Sign tone={tone} />
      {children}
    </span>
  );
}

export function Notice({ tone, children }: Parent & { tone: Tone }): VNode {
  return (
    <div class={`notice ${tone}`} role={tone === 'bad' ? 'alert' : 'status'}>
      <Sign tone={tone} />
      <p>{children}</p>
    </div>
  );
}

/** Text in which what stands between backticks is code. */
export function Prose({ text }: { text: string }): VNode {
  return <>{text.split(/`([^`]*)`/).map((part, index) => (index % 2 === 1 ? <code>{part}</code> : part))}</>;
}

export function Problem({ failure }: { failure?: Failure }): VNode | null {
  if (!failure) return null;
  return (
    <Notice tone="bad">
      <Prose text={failure.message} /> <Prose text={failure.hint ?? ''} />
    </Notice>
  );
}

export function Empty({ title, command, children }: { title: string; command?: string; children: string }): VNode {
  return (
    <div class="empty">
      <h3>{title}</h3>
      <p class="muted">
        <Prose text={children} />
      </p>
      {command && <pre>{command}</pre>}
    </div>
  );
}

export function NoProduct(): VNode {
  return (
    <Empty title="No product is granted to you" command="cutover token list">
      Add one under `products` in the configuration, or sign in with a token that is granted one.
    </Empty>
  );
}

export function Loading<Data>({ loaded, children }: { loaded: Loaded<Data>; children(data: Data): VNode }): VNode {
  const { data, failure } = loaded;
  return (
    <>
      <Problem failure={failure} />
      {data !== undefined && children(data)}
      {data === undefined && !failure && (
        <p class="muted loading" role="status">
          Loading…
        </p>
      )}
    </>
  );
}

export function Table({ label, heads, children }: Parent & { label: string; heads: ComponentChildren[] }): VNode {
  return (
    <div class="scrolls">
      <table aria-label={label}>
        <thead>
          <tr>
            {heads.map((head) => (
              <th scope="col">{head}</th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}

/** The head of a column of figures. */
export function overFigures(head: string): VNode {
  return <div class="figure">{head}</div>;
}
