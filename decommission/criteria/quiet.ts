import { describeDuration } from '../../core/clock.ts';
import { moment } from '../../core/words.ts';
import { type Criterion, fail, pass, unknown } from './criterion.ts';
import { quietPeriodOf } from './quiet-period.ts';

const STARTS = {
  watch: 'The shim has watched since',
  rotation: 'It counts from the rotation of the old credentials at',
  gap: 'Events are missing, so it counts from',
};

export const quiet: Criterion = {
  id: 'quiet',
  judge(given) {
    const period = quietPeriodOf(given);
    if (!period) return unknown('No shim has been watching. Start `cutover serve`.');
    const { start, since, downtime, earliest, lastCall } = period;
    if (given.now >= earliest) return pass(`Legacy has answered no real caller since ${moment(start)}.`);

    const recent = lastCall !== undefined && given.now - lastCall.at < given.settings.quiet.period;
    const sentences = [
      (recent || since === 'call') &&
        `\`${lastCall?.caller}\` last reached legacy at ${moment(lastCall?.at ?? start)}.`,
      since !== 'call' && `${STARTS[since]} ${moment(start)}.`,
      downtime > 0 && `No shim was watching for ${describeDuration(downtime)}.`,
      `Earliest date: ${moment(earliest)}.`,
    ];
    return (recent ? fail : unknown)(sentences.filter(Boolean).join(' '));
  },
};
