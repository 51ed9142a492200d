import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Switchable } from '../../../unified-server/gateway/switches.ts';
import type { Review } from '../../api/checklist.ts';
import type { ShimSummary } from '../../api/session.ts';
import { change } from '../api.ts';
import { labelOf } from '../figures.ts';
import { Field, type Step } from './form.tsx';
import { Notice, Prose } from './layout.tsx';
import { STAGES } from './stepper.tsx';

/** Holds on to the digest that was on the page, so newer evidence is never approved unseen. */
export function approving({ name }: ShimSummary, { evidence, criteria }: Review): Step {
  const lowered = criteria.flatMap((criterion) => criterion.lowered ?? []);
  return {
    title: `Approve retiring ${name}`,
    verb: 'Approve',
    body: (
      <>
        <p>
          You approve the evidence <code>{evidence.slice(0, 12)}</code>. A new failure, build or configuration voids
          your approval.
        </p>
        {lowered.length > 0 && <Notice tone="warn">Weaker than the default: {lowered.join('; ')}.</Notice>}
      </>
    ),
    act: () => change('approve', { shim: name, evidence }).then(() => 'Your approval is recorded.'),
  };
}

export function attesting({ name }: ShimSummary, item: string, detail: string): Step {
  return {
    title: `Attest ${item} for ${name}`,
    verb: 'Attest',
    body: (
      <>
        <p>
          <Prose text={detail} />
        </p>
        <Field label="Note" help="Optional. It is recorded with your name.">
          {(id) => <input id={id} name="note" />}
        </Field>
      </>
    ),
    act: ({ note }) =>
      change('attest', { shim: name, item, note: note?.trim() || undefined }).then(() => `You attested ${item}.`),
  };
}

export function retiring({ name }: ShimSummary): Step {
  return {
    title: `Retire ${name}`,
    verb: 'Retire',
    body: (
      <p>
        Cutover stops the legacy process if it manages it, keeps the old URL answering from the unified server, and
        writes a dossier. You can still roll back.
      </p>
    ),
    act: () => change('retire', { shim: name }).then(({ files }) => `${name} is retired. Dossier: ${files.join(', ')}`),
  };
}

export function rollingBack({ name }: ShimSummary): Step {
  return {
    title: `Roll back ${name}`,
    verb: 'Roll back',
    body: (
      <p>The legacy server answers every caller again, from the next call. Its first call ends the quiet period.</p>
    ),
    act: () => change('mode', { shim: name, mode: 'legacy' }).then(() => `${name} is back on legacy.`),
  };
}

export function switching(kind: Switchable, name: string, on: boolean): Step {
  const position = on ? 'on' : 'off';
  return {
    title: `Switch ${position} the ${kind} ${name}`,
    verb: `Switch ${position}`,
    body: (
      <p>
        This holds for every caller on every endpoint, from the next call. Legacy servers' URLs are not affected. It is
        recorded with your name.
      </p>
    ),
    act: () => change('switch', { kind, name, on }).then(() => `The ${kind} ${name} is ${position}.`),
  };
}

export function moving(shim: ShimSummary): Step {
  return {
    title: `Change the mode of ${shim.name}`,
    verb: 'Change mode',
    body: <ModeFields shim={shim} />,
    async act({ mode, percent, callers = '', reason }) {
      const named = callers.split(',').flatMap((caller) => caller.trim() || []);
      const canary = mode === 'canary' ? { percent: Number(percent), callers: named } : undefined;
      await change('mode', { shim: shim.name, mode, canary, reason });
      return `${shim.name} is in ${mode}.`;
    },
  };
}

function ModeFields({ shim }: { shim: ShimSummary }): VNode {
  const [mode, setMode] = useState<string>(shim.mode);
  const [force, setForce] = useState(false);
  const gated = mode === 'canary' || mode === 'unified';
  const { retired: _, ...modes } = STAGES;
  return (
    <>
      <Field label="Mode" help={gated ? 'This needs `names`, `parity`, `isolation` and `health` to pass.' : undefined}>
        {(id) => (
          <select id={id} name="mode" value={mode} onChange={({ currentTarget }) => setMode(currentTarget.value)}>
            {Object.entries(modes).map(([value, meaning]) => (
              <option value={value}>{`${labelOf(value)}: ${meaning}`}</option>
            ))}
          </select>
        )}
      </Field>
      {mode === 'canary' && (
        <>
          <Field label="Percent of callers">
            {(id) => (
              <input
                id={id}
                name="percent"
                type="number"
                min="0"
                max="100"
                step="any"
                defaultValue={shim.canary?.percent ?? 10}
                required
              />
            )}
          </Field>
          <Field label="Named callers" help="Token names, client names or addresses, with commas between.">
            {(id) => <input id={id} name="callers" defaultValue={shim.canary?.callers.join(', ')} />}
          </Field>
        </>
      )}
      {gated && (
        <label class="check">
          <input type="checkbox" checked={force} onChange={() => setForce(!force)} /> Override the gate
        </label>
      )}
      {gated && force && (
        <Field label="Reason" help="It is recorded with your name, and the move is shown as forced.">
          {(id) => <input id={id} name="reason" required />}
        </Field>
      )}
    </>
  );
}
