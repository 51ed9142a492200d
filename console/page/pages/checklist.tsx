import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Status } from '../../../decommission/criteria/criterion.ts';
import type { Review } from '../../api/checklist.ts';
import { useView } from '../api.ts';
import { labelOf } from '../figures.ts';
import { Confirmation, type Step } from '../parts/form.tsx';
import { Badge, Card, Loading, Notice, Prose, type Tone } from '../parts/layout.tsx';
import { STAGES, stageOf } from '../parts/stepper.tsx';
import { approving, attesting, moving, retiring, rollingBack } from '../parts/steps.tsx';
import type { Page, ShimProps } from './page.ts';

const TONES: Record<Status, Tone> = { pass: 'good', fail: 'bad', unknown: 'warn' };

interface Reviewing extends ShimProps {
  review: Review;
  begin(step: Step): void;
}

export const checklist: Page = {
  path: 'checklist',
  title: 'Checklist',
  summary: 'What must hold before a legacy server is switched off. Missing evidence blocks as a failure does.',
  icon: 'm4 7 2 2 3-4M13 7h7M4 17l2 2 3-4M13 17h7',
  ShimView(props: ShimProps): VNode {
    const { shim } = props;
    const loaded = useView('checklist', { shim: shim.name });
    const [{ step, done }, setState] = useState<{ step?: Step; done?: string }>({});
    const begin = (next: Step): void => setState({ step: next });
    const forced = loaded.data?.forced;
    return (
      <>
        {done && <Notice tone="good">{done}</Notice>}
        <div class="columns wide-first top">
          <div class="stack">
            <Loading loaded={loaded}>{(review) => <Criteria {...props} review={review} begin={begin} />}</Loading>
          </div>
          <div class="stack">
            {loaded.data && <Decision {...props} review={loaded.data} begin={begin} outdated={!!loaded.failure} />}
            <Card title="Routing">
              <p>
                <strong>{labelOf(stageOf(shim))}.</strong> {STAGES[stageOf(shim)]}.
              </p>
              {forced && (
                <Notice tone="warn">
                  Forced past the gate{forced.operator && ` by ${forced.operator}`}: {forced.reason}
                </Notice>
              )}
              <div class="row">
                <button type="button" onClick={() => begin(moving(shim))}>
                  Change mode
                </button>
                <button type="button" disabled={shim.mode === 'legacy'} onClick={() => begin(rollingBack(shim))}>
                  Roll back
                </button>
              </div>
              <p class="muted small">Moving back is never gated.</p>
            </Card>
          </div>
        </div>
        {step && <Confirmation step={step} onClose={(said) => setState({ done: said })} />}
      </>
    );
  },
};

function Criteria({ shim, review: { criteria }, begin }: Reviewing): VNode {
  const passing = criteria.filter(({ status }) => status === 'pass').length;
  return (
    <Card title="Criteria" aside={`${passing} of ${criteria.length} pass`}>
      <ul class="criteria">
        {criteria.map(({ id, status, detail, lowered, attestable }) => (
          <li key={id} aria-label={id}>
            <Badge tone={TONES[status]}>{labelOf(status)}</Badge>
            <div>
              <div class="row">
                <h3>{labelOf(id)}</h3>
                {lowered && <Badge tone="warn">Lowered threshold</Badge>}
              </div>
              <p class="muted">
                <Prose text={detail} />
              </p>
              {attestable.map((item) => (
                <button type="button" onClick={() => begin(attesting(shim, item, detail))}>
                  Attest {item}
                </button>
              ))}
            </div>
          </li>
        ))}
      </ul>
    </Card>
  );
}

function Decision({ session, shim, review, begin, outdated }: Reviewing & { outdated: boolean }): VNode {
  const { ready, evidence, criteria, approvers, approvalsNeeded } = review;
  const blocking = criteria.filter(({ id, status }) => id !== 'approval' && status !== 'pass').map(({ id }) => id);
  const approved = approvers.includes(session.operator);
  const [tone, standing, next] = ((): [Tone, string, string] => {
    if (outdated) return ['warn', 'Out of date', 'This is the last answer that came, and it may no longer hold.'];
    if (shim.retired) return ['good', 'Retired', 'Its URL answers from the unified server.'];
    if (ready) return ['good', 'Ready to retire', 'Every criterion passes.'];
    if (blocking.length > 0) return ['bad', 'Blocked', `Approval opens once these pass: ${blocking.join(', ')}.`];
    return ['warn', 'Awaiting approval', approved ? 'Another operator must approve too.' : 'All else passes.'];
  })();
  return (
    <Card title="Decision" aside={<Badge tone={tone}>{standing}</Badge>}>
      <p>{next}</p>
      <dl class="facts">
        <dt>Evidence</dt>
        <dd>
          <code title={evidence}>{evidence.slice(0, 12)}</code>
        </dd>
        <dt>Approvals</dt>
        <dd>{`${approvers.length} of ${approvalsNeeded}`}</dd>
        {approvers.length > 0 && (
          <>
            <dt>By</dt>
            <dd>{approvers.join(', ')}</dd>
          </>
        )}
      </dl>
      {!shim.retired && !outdated && (
        <div class="row">
          <button
            type="button"
            class={ready ? undefined : 'primary'}
            disabled={blocking.length > 0 || approved}
            onClick={() => begin(approving(shim, review))}
          >
            Approve
          </button>
          <button
            type="button"
            class={ready ? 'primary' : undefined}
            disabled={!ready}
            onClick={() => begin(retiring(shim))}
          >
            Retire
          </button>
        </div>
      )}
    </Card>
  );
}
