import { type Call, grantsWithout } from './calls.ts';
import { type Reply, replyOf } from './reply.ts';
import type { Session, Subject } from './subject.ts';

/** The one session that reaches every target, and for each target one that lacks it. Each opens on first use. */
export class Sessions {
  /** How many calls were sent. */
  calls = 0;
  readonly #subject: Subject;
  readonly #signal: AbortSignal;
  readonly #open = new Map<string | undefined, Promise<Session>>();

  constructor(subject: Subject, signal: AbortSignal) {
    this.#subject = subject;
    this.#signal = signal;
  }

  of(lacking?: string): Promise<Session> {
    const { targets } = this.#subject;
    const session =
      this.#open.get(lacking) ?? this.#subject.openSession(lacking ? grantsWithout(lacking, targets) : ['*/*']);
    this.#open.set(lacking, session);
    return session;
  }

  async send(call: Call): Promise<Reply> {
    const session = await this.of(call.kind === 'ungranted' || call.kind === 'unlisted' ? call.target : undefined);
    const givingUp = new AbortController();
    const delay = 'abortAfterMs' in call ? call.abortAfterMs : undefined;
    const timer = delay === undefined ? undefined : setTimeout(() => givingUp.abort(), delay);
    this.calls++;
    const signal = AbortSignal.any([this.#signal, givingUp.signal]);
    const answer = await session.callTool({ tool: call.tool, arguments: call.arguments }, { signal });
    clearTimeout(timer);
    return replyOf(answer);
  }

  async close(): Promise<void> {
    const opened = await Promise.allSettled(this.#open.values());
    await Promise.all(opened.map((one) => one.status === 'fulfilled' && one.value.close()));
  }
}
