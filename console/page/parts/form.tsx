import type { ComponentChildren, TargetedSubmitEvent, VNode } from 'preact';
import { useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { type Failure, failureOf, happenings } from '../api.ts';
import { Problem, Prose } from './layout.tsx';

/** A form's controls by name. */
export type Values = Record<string, string | undefined>;

export function valuesOf(form: HTMLFormElement): Values {
  return Object.fromEntries(new FormData(form)) as Values;
}

export function Field({ label, help, children }: { label: string; help?: string; children(id: string): VNode }): VNode {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {children(id)}
      {help && (
        <small class="muted">
          <Prose text={help} />
        </small>
      )}
    </div>
  );
}

interface Submission {
  onSubmit(event: TargetedSubmitEvent<HTMLFormElement>): Promise<void>;
  busy: boolean;
  failure?: Failure;
}

export function useSubmit(act: (values: Values) => Promise<unknown>): Submission {
  const [state, setState] = useState<Omit<Submission, 'onSubmit'>>({ busy: false });
  const onSubmit: Submission['onSubmit'] = async (event) => {
    event.preventDefault();
    if (state.busy) return;
    setState({ busy: true });
    const failure = await act(valuesOf(event.currentTarget)).then(() => undefined, failureOf);
    setState({ busy: false, failure });
  };
  return { ...state, onSubmit };
}

/** A change that waits for the operator's confirmation. */
export interface Step {
  title: string;
  body: ComponentChildren;
  verb: string;
  /** Makes the change, and says what was done. */
  act(values: Values): Promise<string>;
}

export function Confirmation({ step, onClose }: { step: Step; onClose(done?: string): void }): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const done = useRef<string | undefined>(undefined);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const { onSubmit, busy, failure } = useSubmit(async (values) => {
    done.current = await step.act(values).finally(() => happenings.dispatchEvent(new Event('change')));
    dialog.current?.close();
  });
  return (
    <dialog ref={dialog} class="card" aria-label={step.title} onClose={() => onClose(done.current)}>
      <form class="stack" onSubmit={onSubmit}>
        <h2>{step.title}</h2>
        {step.body}
        <Problem failure={failure} />
        <div class="row end">
          <button type="button" onClick={() => dialog.current?.close()}>
            Cancel
          </button>
          <button type="submit" class="primary" aria-disabled={busy}>
            {step.verb}
          </button>
        </div>
      </form>
    </dialog>
  );
}
