import { describeDuration } from '../../core/clock.ts';
import { counted, moment } from '../../core/words.ts';
import { lastHeard, lostEvents } from '../ledger/continuity.ts';
import { UNBROKEN_MS } from '../ledger/watch.ts';
import { type Criterion, combined, unknown } from './criterion.ts';
import { quietPeriodOf } from './quiet-period.ts';

export const coverage: Criterion = {
  id: 'coverage',
  judge(given) {
    const { ledger, subject, now } = given;
    const period = quietPeriodOf(given);
    if (!period) return unknown('No heartbeat shows a shim. Start `cutover serve`.');
    const accepted = ledger.decisions.attestations.get('coverage');
    const accept = `\`decommission attest ${subject.stamp.shim} coverage\` accepts that, and starts the quiet period again.`;
    const obstacles = [];

    // A loss from before the quiet period counts too: it may have been a mismatch, which would still be open.
    const lost = lostEvents(ledger.continuity);
    if (lost > (accepted?.lost ?? 0)) {
      const when = moment(ledger.continuity.lastGapAt);
      obstacles.push(
        unknown(`${counted(lost, 'event is', 'events are')} lost or expired, the last before ${when}. ${accept}`),
      );
    }
    // A log that is deleted whole leaves no gap, but every shim starts in `legacy`.
    const [first] = ledger.decisions.moves;
    if (first && first.from !== 'legacy' && !accepted) {
      const loss = `The log starts with the shim already in \`${first.from}\`, so an earlier log is lost.`;
      obstacles.push(unknown(`${loss} ${accept}`));
    }
    const [silent] = lastHeard(ledger.continuity).filter((at) => now - at > UNBROKEN_MS && at >= (accepted?.at ?? 0));
    if (silent !== undefined) {
      const risk = 'so its later events may be missing. Run any command there. If it is gone,';
      obstacles.push(
        unknown(`A machine that served this shim has been silent since ${moment(silent)}, ${risk} ${accept}`),
      );
    }
    if (period.downtime > 0 && period.downtime >= now - period.start) {
      obstacles.push(unknown(`No shim has been watching since ${moment(period.start)}. Start \`cutover serve\`.`));
    }

    const whole = accepted
      ? `\`${accepted.operator}\` accepted ${counted(lost, 'lost event')} at ${moment(accepted.at)}`
      : 'No event is lost';
    const extended =
      period.downtime > 0 ? `, apart from ${describeDuration(period.downtime)} that extend the quiet period` : '';
    return combined(obstacles, `${whole}, and a shim has watched since ${moment(period.start)}${extended}.`);
  },
};
