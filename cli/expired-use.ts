import type { Ledger } from '../decommission/ledger/ledger.ts';
import { allOf } from '../decommission/ledger/samples.ts';
import { callOf } from '../decommission/ledger/tool-use.ts';
import type { CallCheck } from '../parity/call-check.ts';
import { callDigest } from '../parity/shape.ts';
import { legacyAnswered } from '../parity/usage.ts';
import type { EventOf } from '../streams/events.ts';

type Call = EventOf<'call'>;

/**
 * The calls that the `names` criterion counts, less those that the log still has. Each is known with what legacy made
 * of it, since a call that legacy rejects today still counts if it once answered it.
 */
export class ExpiredUse {
  readonly #calls = new Map<string, Call>();

  constructor({ usage, decisions }: Ledger, offered: CallCheck) {
    const signedAt = decisions.attestations.get('names')?.at ?? 0;
    for (const [tool, samples] of usage.tools) {
      for (const [digest, sample] of allOf(samples)) {
        // All of an event that a name diff reads. It never takes a call that worked for a mistake.
        const call = { ...callOf(tool, sample), caller: '(expired)', outcome: 'ok' } as Call;
        const { answered, unknown } = sample.fates;
        if (answered) this.#calls.set(keyOf(digest, true), call);
        if (unknown && (unknown.lastAt > signedAt || !offered.problemOf(call))) this.#calls.set(keyOf(digest), call);
      }
    }
  }

  stillLogged(call: Call): void {
    this.#calls.delete(keyOf(callDigest(call), legacyAnswered(call)));
  }

  /** Each distinct one, once. */
  calls(): Iterable<Call> {
    return new Set(this.#calls.values());
  }
}

function keyOf(digest: string, answered?: boolean): string {
  return `${digest} ${answered}`;
}
