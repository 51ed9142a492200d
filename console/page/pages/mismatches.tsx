import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { counted } from '../../../core/words.ts';
import type { SideExcerpt } from '../../../parity/excerpts.ts';
import type { Mismatches } from '../../api/mismatches.ts';
import { useView } from '../api.ts';
import { labelOf } from '../figures.ts';
import { Arguments } from '../parts/exact.tsx';
import { Badge, Card, Empty, Loading, Notice, Table } from '../parts/layout.tsx';
import type { Page, ShimProps } from './page.ts';

type Group = Mismatches['groups'][number];
type Examples = NonNullable<Mismatches['chosen']>['examples'];

export const mismatches: Page = {
  path: 'mismatches',
  title: 'Mismatches',
  summary: 'Calls that the two sides answered differently, grouped by cause. Each blocks retirement while it is open.',
  icon: 'M4 9h16M4 15h16M16 4 8 20',
  ShimView({ shim }: ShimProps): VNode {
    const [wanted, setWanted] = useState<string>();
    return (
      <Loading loaded={useView('mismatches', { shim: shim.name, group: wanted })}>
        {({ groups, groupCount, chosen }) => {
          const group = groups.find(({ id }) => id === chosen?.id);
          if (!group || !chosen) {
            return (
              <Empty title="No mismatch is open" command={`cutover parity replay ${shim.name}`}>
                That is evidence only for the calls that were compared. To compare all that were logged, run:
              </Empty>
            );
          }
          return (
            <>
              <Card
                title={counted(groupCount, 'cause')}
                aside={groupCount > groups.length && `The largest ${groups.length} are listed`}
              >
                <div class="causes">
                  {groups.map((one) => (
                    <button type="button" aria-pressed={one === group} onClick={() => setWanted(one.id)}>
                      <strong>{titleOf(one)}</strong>
                      <span class="muted small">
                        {counted(one.calls, 'call')} of <code>{one.tool}</code>
                        {one.where && ` · ${one.where}`}
                      </span>
                    </button>
                  ))}
                </div>
              </Card>
              <Cause key={group.id} shim={shim.name} group={group} examples={chosen.examples} />
            </>
          );
        }}
      </Loading>
    );
  },
};

function titleOf({ verdict, reason }: Group): string {
  const titles: Record<string, string> = {
    values: 'Values differ',
    row_count: 'The number of rows differs',
    order: 'The order differs',
    format: 'The format differs',
    legacy_failed: 'Only legacy failed',
    candidate_failed: 'Only unified failed',
  };
  return titles[reason ?? ''] ?? `Unified would refuse: ${labelOf(reason ?? verdict).toLowerCase()}`;
}

function Cause({ shim, group, examples }: { shim: string; group: Group; examples: Examples }): VNode {
  const [wanted, setWanted] = useState(0);
  const at = wanted % examples.length;
  const example = examples[at];
  if (!example) {
    return (
      <Empty title="No excerpt is kept" command={`cutover parity replay ${shim}`}>
        Excerpts expire, and stay on the machine that compared the calls. To get new ones, run:
      </Empty>
    );
  }
  const { excerpt, reproduce } = example;
  const outsideRows = excerpt.differences.filter(({ columns }) => !columns);
  const pager = examples.length > 1 && (
    <div class="row">
      <span role="status">{`Example ${at + 1} of ${examples.length}`}</span>
      <button type="button" onClick={() => setWanted(at + examples.length - 1)}>
        Previous
      </button>
      <button type="button" onClick={() => setWanted(at + 1)}>
        Next
      </button>
    </div>
  );
  return (
    <Card title={titleOf(group)} aside={pager}>
      {group.expired.length > 0 && (
        <Notice tone="warn">Expired waivers would cover this: {group.expired.join(', ')}.</Notice>
      )}
      <Arguments text={excerpt.arguments} />
      <div class="columns">
        <Answer side="Legacy" answer={excerpt.legacy} />
        <Answer side="Unified" answer={excerpt.candidate} />
      </div>
      {outsideRows.length > 0 && (
        <Table label="Differences" heads={['Differs at', 'Legacy', 'Unified']}>
          {outsideRows.map(({ path, legacy, candidate }) => (
            <tr>
              {[path, legacy, candidate].map((text) => (
                <td class="cell">{text ?? <span class="muted">nothing</span>}</td>
              ))}
            </tr>
          ))}
        </Table>
      )}
      <div class="field">
        <h3>Reproduce it</h3>
        {excerpt.redacted ? (
          <p>The log hides part of its arguments, so it cannot be replayed.</p>
        ) : (
          <pre>{reproduce}</pre>
        )}
      </div>
      <p class="muted small">
        It closes once the same call matches on a later build or configuration. If the difference is intended,{' '}
        <code>cutover parity waive</code> takes its id, <code>{group.id}</code>.
      </p>
    </Card>
  );
}

function Answer({ side, answer }: { side: string; answer?: SideExcerpt }): VNode {
  return (
    <section class="answer" aria-label={`${side} answer`}>
      <header>
        <h3>{side}</h3>
        {!answer && <Badge tone="plain">Not run</Badge>}
        {answer?.kind === 'error' && <Badge tone="bad">Error</Badge>}
        {answer?.kind === 'rows' && (
          <span class="muted small">{`${answer.rows.length} of ${counted(answer.rowCount, 'row')}`}</span>
        )}
      </header>
      {answer && answer.kind !== 'rows' && <pre>{answer.text}</pre>}
      {answer?.kind === 'rows' && (
        <Table label={`${side} rows`} heads={['Row', ...answer.columns]}>
          {answer.rows.map(({ at, cells, differing }) => (
            <tr>
              <th scope="row" class="muted">
                {at + 1}
              </th>
              {cells.map((cell, index) => (
                <td class="cell">{differing.includes(index) ? <mark title="Differs">{cell}</mark> : cell}</td>
              ))}
            </tr>
          ))}
        </Table>
      )}
    </section>
  );
}
