import { stringify } from 'lossless-json';
import { useEffect, useState } from 'preact/hooks';
import type { changes, views } from '../api/routes.ts';

const TOKEN_KEY = 'cutover-token';
const REFRESH_MS = 5000;

export type View<Name extends keyof typeof views> = Awaited<ReturnType<(typeof views)[Name]>>;
export type Query = Record<string, string | number | undefined>;

export class Failure extends Error {
  readonly hint: string;

  constructor({ message, hint }: { message: string; hint: string }) {
    super(message);
    this.hint = hint;
  }
}

/** Tells of a `change` that was made, and of being `signed-out`. */
export const happenings = new EventTarget();

/** Kept for this tab alone. A cookie would be sent to every other port of this host too. */
export const token = {
  get: (): string | null => sessionStorage.getItem(TOKEN_KEY),
  set: (value: string): void => sessionStorage.setItem(TOKEN_KEY, value),
};

export function signOut(why?: Failure): void {
  sessionStorage.removeItem(TOKEN_KEY);
  happenings.dispatchEvent(new CustomEvent('signed-out', { detail: why }));
}

async function send<Answer>(path: string, init: RequestInit, bearer = token.get()): Promise<Answer> {
  const headers = { authorization: `Bearer ${encodeURIComponent(bearer ?? '')}`, 'content-type': 'application/json' };
  const response = await fetch(`/console/api/${path}`, { ...init, headers });
  const body = await response.json();
  if (response.ok) return body;
  const failure = new Failure(body);
  if (response.status === 401 && bearer === token.get()) signOut(failure);
  throw failure;
}

export function failureOf(thrown: unknown): Failure {
  if (thrown instanceof Failure) return thrown;
  return new Failure({ message: 'The server does not answer.', hint: 'Check that `cutover serve` is running.' });
}

export async function signIn(offered: string): Promise<void> {
  await send('session', {}, offered);
  token.set(offered);
}

export function view<Name extends keyof typeof views>(
  name: Name,
  query: Query,
  signal: AbortSignal,
): Promise<View<Name>> {
  const given = Object.entries(query).flatMap(([key, value = '']) => (value === '' ? [] : [[key, String(value)]]));
  return send(`${name}?${new URLSearchParams(given)}`, { signal });
}

export function change<Name extends keyof typeof changes>(
  name: Name,
  body: object,
): Promise<Awaited<ReturnType<(typeof changes)[Name]>>> {
  return send(name, { method: 'POST', body: stringify(body) });
}

/** Runs `step` now, after each change, and every so often while the tab is in view. Gives the way to stop. */
export function repeat(step: (signal: AbortSignal) => Promise<void>, everyMs: number): () => void {
  let running = new AbortController();
  let timer: number | undefined;
  const cancel = (): void => {
    running.abort();
    clearTimeout(timer);
  };
  const run = async (): Promise<void> => {
    cancel();
    running = new AbortController();
    const { signal } = running;
    await step(signal);
    if (!signal.aborted && !document.hidden) timer = window.setTimeout(run, everyMs);
  };
  happenings.addEventListener('change', run);
  document.addEventListener('visibilitychange', run);
  void run();
  return () => {
    cancel();
    happenings.removeEventListener('change', run);
    document.removeEventListener('visibilitychange', run);
  };
}

export interface Loaded<Data> {
  data?: Data;
  failure?: Failure;
}

/** A view that stays up to date. After a failure it holds the failure and the last good data. */
export function useView<Name extends keyof typeof views>(name: Name, query: Query = {}): Loaded<View<Name>> {
  const [loaded, setLoaded] = useState<Loaded<View<Name>>>({});
  useEffect(
    () =>
      repeat(async (signal) => {
        try {
          setLoaded({ data: await view(name, query, signal) });
        } catch (thrown) {
          if (!signal.aborted) setLoaded(({ data }) => ({ data, failure: failureOf(thrown) }));
        }
      }, REFRESH_MS),
    [name, JSON.stringify(query)],
  );
  return loaded;
}
