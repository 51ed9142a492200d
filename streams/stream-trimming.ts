import type { KeptLink } from './kept-link.ts';
import { largeEventBytes, removeLargeEvents } from './large-events.ts';
import type { Trimmable } from './retention.ts';
import type { Shipper } from './shipper.ts';

/**
 * The stream is purged by us and has no limits of its own. Those would remove events before they are summarised, and
 * `max_bytes` makes a server with less room refuse the stream.
 */
export function trimmableStream(kept: KeptLink, shipper: Shipper): Trimmable {
  const { stream } = kept.config;
  return {
    extent: () =>
      kept.use(async (link) => {
        const { state } = await link.stream();
        return { first: state.first_seq, last: state.last_seq, bytes: state.bytes + (await largeEventBytes(link)) };
      }),
    timeAt: (seq) =>
      kept.use(async ({ manager }) => (await manager.streams.getMessage(stream, { seq }))?.time.getTime()),
    trim: (seq) =>
      kept.use(async (link) => {
        await shipper.catchUp(link);
        await link.manager.streams.purge(stream, { seq });
        await removeLargeEvents(link, Date.parse((await link.stream()).state.first_ts));
      }),
  };
}
