import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Outcome } from '../../../core/errors.ts';
import { counted } from '../../../core/words.ts';
import type { CallRow } from '../../api/calls.ts';
import { labelOf, milliseconds, timeText } from '../figures.ts';
import { useCallFeed } from '../parts/call-feed.ts';
import { Arguments, previewOf } from '../parts/exact.tsx';
import { Field, type Values, valuesOf } from '../parts/form.tsx';
import { Badge, Empty, Loading, overFigures, Table, type Tone } from '../parts/layout.tsx';
import type { Page, PageProps } from './page.ts';

const TYPING_MS = 250;
const OUTCOMES: Record<Outcome, [Tone, string]> = {
  ok: ['good', 'OK'],
  error: ['bad', 'Error'],
  refused: ['warn', 'Refused'],
};
const HEADS = ['Time (UTC)', 'Caller', 'Product', 'Tool', 'Arguments', 'Side', 'Outcome', overFigures('Took')];

export const calls: Page = {
  path: 'calls',
  title: 'Calls',
  summary: 'Every call to your products as it happens, refused ones too.',
  icon: 'M3 12h4l3-7 4 14 3-7h4',
  View({ session }: PageProps): VNode {
    const [typed, setTyped] = useState<Values>({});
    const [filter, setFilter] = useState(typed);
    const [live, setLive] = useState(true);
    useEffect(() => {
      const timer = setTimeout(() => setFilter(typed), TYPING_MS);
      return () => clearTimeout(timer);
    }, [typed]);
    const products = new Set(session.targets.map((target) => target.split('/')[0]));

    return (
      <section class="card stack" aria-label="Calls">
        <form
          class="filters"
          onInput={({ currentTarget }) => setTyped(valuesOf(currentTarget))}
          onSubmit={(event) => event.preventDefault()}
        >
          <Field label="Caller">{(id) => <input id={id} name="caller" type="search" placeholder="Any" />}</Field>
          <Field label="Product">
            {(id) => (
              <select id={id} name="product">
                <option value="">Any</option>
                {[...products].map((product) => (
                  <option value={product}>{product}</option>
                ))}
              </select>
            )}
          </Field>
          <Field label="Tool">{(id) => <input id={id} name="tool" type="search" placeholder="Any" />}</Field>
          <Field label="Outcome">
            {(id) => (
              <select id={id} name="outcome">
                <option value="">Any</option>
                {Object.entries(OUTCOMES).map(([outcome, [, label]]) => (
                  <option value={outcome}>{label}</option>
                ))}
              </select>
            )}
          </Field>
          {session.grantedAll && (
            <label class="check">
              <input type="checkbox" name="checks" /> Cutover's own checks
            </label>
          )}
          <label class="check">
            <input type="checkbox" checked={live} onInput={() => setLive(!live)} /> Live
          </label>
        </form>
        <Feed key={JSON.stringify(Object.entries(filter).filter(([, value]) => value))} filter={filter} live={live} />
      </section>
    );
  },
};

function Feed({ filter, live }: { filter: Values; live: boolean }): VNode {
  const feed = useCallFeed(filter, live);
  return (
    <Loading loaded={feed}>
      {({ calls, rest }) => (
        <>
          {calls.length === 0 ? (
            <Empty title={rest ? 'No such call so far' : 'No such call'} command="cutover log tail">
              Calls that fit the filters appear here as they arrive. To follow the whole log in a terminal, run:
            </Empty>
          ) : (
            <Table label="Calls" heads={HEADS}>
              {calls.map((call) => (
                <Row key={call.id} call={call} />
              ))}
            </Table>
          )}
          <div class="row between">
            <p class="muted small">
              {counted(calls.length, 'call')}.{' '}
              {rest
                ? `Searched back to ${rest.at ? `${timeText(rest.at)} UTC` : `event ${rest.before}`}.`
                : 'Searched the whole log.'}
            </p>
            {rest && (
              <button type="button" onClick={feed.searching ? feed.stop : feed.older}>
                {feed.searching ? 'Stop searching' : 'Search older calls'}
              </button>
            )}
          </div>
        </>
      )}
    </Loading>
  );
}

function Row({ call }: { call: CallRow }): VNode {
  const [open, setOpen] = useState(false);
  const [tone, label] = OUTCOMES[call.outcome];
  return (
    <>
      <tr>
        <td class="time">{timeText(call.at)}</td>
        <td>
          {call.caller ?? 'No valid token'} <div class="muted small">{call.client}</div>
        </td>
        <td>{[call.product, call.instance].filter(Boolean).join('/')}</td>
        <td>
          <button type="button" class="disclose" aria-expanded={open} onClick={() => setOpen(!open)}>
            <code>{call.tool || '(no name)'}</code>
          </button>
        </td>
        <td class="preview">{previewOf(call.arguments)}</td>
        <td>{labelOf(call.side ?? '')}</td>
        <td>
          <Badge tone={tone}>{label}</Badge> <span class="muted small">{call.code}</span>
        </td>
        <td class="figure">{milliseconds(call.ms)}</td>
      </tr>
      {open && (
        <tr>
          <td colSpan={HEADS.length}>
            <Arguments text={call.arguments} />
          </td>
        </tr>
      )}
    </>
  );
}
