import { counted } from '../../core/words.ts';
import { healthSince } from '../ledger/timings.ts';
import { type Criterion, combined, fail, unknown } from './criterion.ts';

export const health: Criterion = {
  id: 'health',
  judge({ ledger, settings, now }) {
    const { calls, timed, legacy, candidate } = healthSince(ledger.comparisons.timings, now - settings.parity.maxAge);
    const { calls: wanted, maxRatio, slackMs } = settings.health;
    const [ours = 0, theirs = 0] = [candidate.p95, legacy.p95];
    const latency = `p95 is ${ours.toFixed(1)} ms against legacy's ${theirs.toFixed(1)} ms`;
    const errors = `${counted(candidate.errors, 'error')} against legacy's ${legacy.errors}`;

    const obstacles = candidate.errors > legacy.errors ? [fail(`We had ${errors}, in ${counted(calls, 'call')}.`)] : [];
    if (timed < wanted)
      obstacles.push(
        unknown(`${counted(wanted - timed, 'more call')} must be answered by both sides: shadow or replay.`),
      );
    else if (ours > Math.max(theirs * maxRatio, theirs + slackMs))
      obstacles.push(fail(`Our ${latency}, over ${counted(timed, 'call')}.`));
    return combined(obstacles, `Over ${counted(calls, 'call')}: ${errors}, and ${latency}.`);
  },
};
