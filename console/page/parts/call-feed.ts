import { useEffect, useRef, useState } from 'preact/hooks';
import type { CallRow, Calls } from '../../api/calls.ts';
import { failureOf, type Loaded, type Query, repeat, view } from '../api.ts';

const LIVE_MS = 1500;
/** A feed that has grown past this starts again from the latest page, so that an open tab stays light. */
const MAX_LIVE_CALLS = 1000;

interface CallFeed extends Loaded<Calls> {
  searching: boolean;
  /** Goes back until it finds calls, reaches the start of the log or is stopped. */
  older(): Promise<void>;
  stop(): void;
}

/** The calls that fit a filter, which must stay the same: new ones while `live`, and older ones on request. */
export function useCallFeed(filter: Query, live: boolean): CallFeed {
  const feed = useRef<Calls | undefined>(undefined);
  const [loaded, setLoaded] = useState<Loaded<Calls>>({});
  const [search, setSearch] = useState<AbortController>();

  async function update(signal: AbortSignal, next: () => Promise<Calls>): Promise<boolean> {
    try {
      feed.current = await next();
      setLoaded({ data: feed.current });
      return true;
    } catch (thrown) {
      if (!signal.aborted) setLoaded({ data: feed.current, failure: failureOf(thrown) });
      return false;
    }
  }

  async function newer(signal: AbortSignal): Promise<void> {
    if (feed.current && !live) return;
    await update(signal, async () => {
      const after = feed.current && feed.current.calls.length < MAX_LIVE_CALLS ? feed.current.newest : undefined;
      const found = await view('calls', { ...filter, after }, signal);
      // More came than one page holds. Joining them to the old ones would hide the gap between.
      if (!feed.current || after === undefined || found.rest || found.newest < after) return found;
      return { ...feed.current, newest: found.newest, calls: joined(found.calls, feed.current.calls) };
    });
  }

  async function older(): Promise<void> {
    const searching = new AbortController();
    const { signal } = searching;
    setSearch(searching);
    const count = feed.current?.calls.length;
    for (let known = feed.current; known?.rest && known.calls.length === count; known = feed.current) {
      const { calls, newest, rest } = known;
      const went = await update(signal, async () => {
        const found = await view('calls', { ...filter, before: rest.before }, signal);
        return { newest, rest: found.rest && { at: rest.at, ...found.rest }, calls: joined(calls, found.calls) };
      });
      if (!went) break;
    }
    setSearch(undefined);
  }

  useEffect(() => (search ? () => search.abort() : repeat(newer, LIVE_MS)), [live, search]);
  return { ...loaded, searching: search !== undefined, older, stop: () => search?.abort() };
}

/** A stream may deliver an event twice. */
function joined(newer: CallRow[], older: CallRow[]): CallRow[] {
  return [...new Map([...newer, ...older].map((call) => [call.id, call])).values()];
}
