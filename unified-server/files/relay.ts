import { LRUCache } from 'lru-cache';
import { digestOf } from '../../core/digest.ts';
import { cancelled } from '../../core/errors.ts';
import { Shutdown } from '../../core/shutdown.ts';
import { type Answer, type CallContext, failure, type ToolCall, type ToolSource } from '../mcp/tool-source.ts';
import { diskError } from './disk.ts';
import type { Marks } from './marks.ts';
import { type Far, type Near, Shipment } from './shipment.ts';

const MAX_WAITING = 1000;
/** As long as an upstream holds a call for a client that it has asked something. */
const WAIT_MS = 10 * 60_000;

export interface Hop {
  near: Near;
  /** What it leaves with `cleanUp` is undone when the call ends. */
  far(signal: AbortSignal, cleanUp: Shutdown): Far;
  send: ToolSource['callTool'];
}

interface Trip {
  shipment?: Shipment;
  stopping: AbortController;
  cleanUp: Shutdown;
}

/** Takes the files of calls to one server there, makes the calls, and brings their outputs back. */
export class Relay {
  /** Calls that answered `input_required`. Their tools still have the paths, so the files stay for the next round. */
  #waiting: LRUCache<string, Trip> | undefined;

  /** Never rejects. */
  async call(call: ToolCall, marks: Marks, context: CallContext, { near, far, send }: Hop): Promise<Answer> {
    const { principal, signal, back } = context;
    const keyOf = (state: unknown): string => digestOf([principal.name, call.tool, call.arguments, state ?? null]);
    const { requestState, inputResponses } = back?.retry ?? {};
    const earlier = (requestState ?? inputResponses) === undefined ? undefined : this.#take(keyOf(requestState));
    const trip = earlier ?? { stopping: new AbortController(), cleanUp: new Shutdown() };
    const stop = (): void => trip.stopping.abort();
    signal.addEventListener('abort', stop);
    let answer: Answer;
    try {
      signal.throwIfAborted();
      trip.shipment ??= await Shipment.send(call, marks, near, far(trip.stopping.signal, trip.cleanUp));
      const { shipment } = trip;
      answer = await send(shipment.call, shipment.translating(context));
      const { result } = answer;
      if (result.resultType === 'input_required') {
        this.#keep(keyOf(result.requestState), trip);
        return { ...answer, result: { ...result, inputRequests: shipment.translate(result.inputRequests) } };
      }
      answer = await shipment.receive(answer);
    } catch (thrown) {
      answer = failure(signal.aborted ? cancelled() : diskError(thrown));
    } finally {
      signal.removeEventListener('abort', stop);
    }
    await end(trip);
    return answer;
  }

  #keep(key: string, trip: Trip): void {
    this.#waiting ??= new LRUCache({
      max: MAX_WAITING,
      ttl: WAIT_MS,
      ttlAutopurge: true,
      dispose: (left, _, reason) => void (reason === 'delete' || end(left)),
    });
    this.#waiting.set(key, trip);
  }

  #take(key: string): Trip | undefined {
    const trip = this.#waiting?.get(key);
    this.#waiting?.delete(key);
    return trip;
  }
}

/** The call's answer matters more than a folder that the next start removes. */
function end({ cleanUp }: Trip): Promise<void> {
  return cleanUp.close().catch(() => {});
}
