import type { VNode } from 'preact';
import { counted } from '../../../core/words.ts';
import type { Isolation, PairStatus } from '../../api/isolation.ts';
import { useView } from '../api.ts';
import { labelOf, timeText } from '../figures.ts';
import { Badge, Card, Empty, Loading, NoProduct, Notice, Prose, Table, type Tone } from '../parts/layout.tsx';
import type { Page, PageProps } from './page.ts';

const COMMAND = 'cutover parity isolation';
const TONES: Record<PairStatus, Tone> = { held: 'good', failed: 'bad', unknown: 'warn' };

export const isolation: Page = {
  path: 'isolation',
  title: 'Isolation',
  summary: "Whether a call to one product can ever return another's rows.",
  icon: 'M12 3 5 6v6c0 4 3 7.5 7 9 4-1.5 7-5 7-9V6zM12 3v18',
  View: ({ session }: PageProps): VNode =>
    session.targets.length === 0 ? (
      <NoProduct />
    ) : (
      <Loading loaded={useView('isolation')}>
        {({ run, searchedTo }) =>
          run ? (
            <Matrix run={run} />
          ) : (
            <Empty title={searchedTo ? `No run since ${timeText(searchedTo)} UTC` : 'No run yet'} command={COMMAND}>
              A run sends each product calls that another would answer differently, and checks whose answer comes back.
            </Empty>
          )
        }
      </Loading>
    ),
};

function Matrix({ run }: { run: NonNullable<Isolation['run']> }): VNode {
  const { at, seed, targets, pairs, stale, expired, withOthers } = run;
  const byEnds = new Map(pairs.map((pair) => [`${pair.from} ${pair.to}`, pair]));
  const others = (Object.entries(withOthers) as [PairStatus, number][]).filter(([, count]) => count > 0);

  const cell = (from: string, to: string): VNode => {
    const pair = byEnds.get(`${from} ${to}`);
    if (!pair) return <span class="muted small">{from === to ? 'Itself' : 'Not tested'}</span>;
    return (
      <>
        <Badge tone={TONES[pair.status]}>{labelOf(pair.status)}</Badge>
        <div class="muted small">{counted(pair.probes, 'probe')}</div>
      </>
    );
  };
  return (
    <Card title="Latest run" aside={`${timeText(at)} UTC · seed ${seed}`}>
      {(stale || expired) && (
        <Notice tone="warn">
          <Prose
            text={`This run is ${stale ? 'from another build or configuration' : 'too old to count'}. Run \`${COMMAND}\` again.`}
          />
        </Notice>
      )}
      <div class="matrix">
        <Table label="Product pairs" heads={['Called ↓ · kept apart from →', ...targets]}>
          {targets.map((from) => (
            <tr>
              <th scope="row">{from}</th>
              {targets.map((to) => (
                <td class={from === to ? 'itself' : undefined}>{cell(from, to)}</td>
              ))}
            </tr>
          ))}
        </Table>
      </div>
      {others.length > 0 && (
        <p class="row">
          Pairs with products that you are not granted:
          {others.map(([status, count]) => (
            <Badge tone={TONES[status]}>{`${count} ${status}`}</Badge>
          ))}
        </p>
      )}
      <p class="muted small">
        A probe is a call to the row's product that the column's would have answered differently. A failure in an
        earlier run on this build still blocks the checklist.
      </p>
    </Card>
  );
}
