import type { VNode } from 'preact';
import type { ShimSummary } from '../../api/session.ts';
import { labelOf } from '../figures.ts';
import { Sign } from './layout.tsx';

export const STAGES = {
  legacy: 'Legacy answers',
  shadow: 'Answers are compared',
  canary: 'Some callers have moved',
  unified: 'Cutover answers',
  retired: 'Legacy is switched off',
};

export function stageOf({ mode, retired }: ShimSummary): keyof typeof STAGES {
  return retired ? 'retired' : mode;
}

/** `visited` holds the modes that the shim has been in, so that one which it jumped over gets no tick. */
export function Stepper({ shim, visited }: { shim: ShimSummary; visited: readonly string[] }): VNode {
  const current = Object.keys(STAGES).indexOf(stageOf(shim));
  const canary = shim.canary && [`${shim.canary.percent}% of callers`, ...shim.canary.callers].join(', ');
  return (
    <ol class="stepper" aria-label={`Stage of ${shim.name}`}>
      {Object.entries(STAGES).map(([stage, meaning], index) => {
        const skipped = index < current && !visited.includes(stage);
        return (
          <li class={index < current ? 'done' : undefined} aria-current={index === current ? 'step' : undefined}>
            <span class="dot">{index < current ? <Sign tone={skipped ? 'plain' : 'good'} /> : index + 1}</span>
            <strong>{labelOf(stage)}</strong>
            <span class="muted small">{skipped ? 'Skipped' : (stage === 'canary' && canary) || meaning}</span>
          </li>
        );
      })}
    </ol>
  );
}
