import type { VNode } from 'preact';
import { counted } from '../../../core/words.ts';
import type { Verdict } from '../../../streams/events.ts';
import type { Migration } from '../../api/migration.ts';
import { useView } from '../api.ts';
import { figure, labelOf, milliseconds, timeText } from '../figures.ts';
import { Badge, Card, Empty, Loading, Notice, overFigures, Table } from '../parts/layout.tsx';
import { Stepper } from '../parts/stepper.tsx';
import { Legend, TrafficChart } from '../parts/traffic-chart.tsx';
import { linkTo, type Page, type ShimProps } from './page.ts';

const VERDICTS: Verdict[] = ['match', 'waived', 'mismatch', 'inconclusive', 'vacuous', 'skipped'];

type Shown = Migration & { name: string };

export const migration: Page = {
  path: 'migration',
  title: 'Migration',
  summary: 'How far each legacy server has come, and who still depends on it.',
  icon: 'M4 4v16h16M9 16v-4M14 16V7M19 16v-6',
  ShimView({ shim }: ShimProps): VNode {
    return (
      <Loading loaded={useView('migration', { shim: shim.name })}>
        {(data) => {
          const shown = { ...data, name: shim.name };
          const forced = data.moves[0]?.forced;
          return (
            <>
              <section class="card stack" aria-label="Stage">
                <Stepper shim={shim} visited={data.moves.flatMap(({ from, to }) => [from, to])} />
                {forced !== undefined && <Notice tone="warn">This stage was forced past the gate: {forced}</Notice>}
                {data.criteria.lowered.length > 0 && (
                  <Notice tone="warn">Weaker than the default: {data.criteria.lowered.join('; ')}.</Notice>
                )}
              </section>
              <Headlines {...shown} />
              <div class="columns wide-first">
                <Traffic {...shown} />
                <Latency {...shown} />
              </div>
              <Verdicts {...shown} />
              <Callers {...shown} />
              <Moves {...shown} />
            </>
          );
        }}
      </Loading>
    );
  },
};

function Headlines({ name, criteria, openMismatches, tools, remainingCount, callerCount }: Shown): VNode {
  const matches = tools.reduce((sum, { counts }) => sum + (counts.match ?? 0), 0);
  const compared = tools.flatMap(({ counts }) => Object.values(counts)).reduce((sum, count) => sum + count, 0);
  const headlines = [
    { label: 'Criteria that pass', count: criteria.passing, of: criteria.all, page: 'checklist' },
    { label: 'Matching answers', count: matches, of: compared },
    { label: 'Open mismatches', count: openMismatches, page: 'mismatches' },
    { label: 'Callers still on legacy', count: remainingCount, of: callerCount },
  ];
  return (
    <dl class="headlines">
      {headlines.map(({ label, count, of, page }) => (
        <div class="card">
          <dt>{page ? <a href={linkTo(page, name)}>{label}</a> : label}</dt>
          <dd>
            {figure(count)}
            {of !== undefined && <span class="muted"> of {figure(of)}</span>}
          </dd>
        </div>
      ))}
    </dl>
  );
}

function Traffic({ name, traffic }: Shown): VNode {
  const any = traffic.bars.length > 0;
  return (
    <Card title="Traffic by side" aside={any && <Legend />}>
      {any ? (
        <TrafficChart series={traffic} />
      ) : (
        <Empty title="No calls yet" command={`${location.origin}/legacy/${name}/mcp`}>
          Point the old server's callers at this URL. They keep their token.
        </Empty>
      )}
    </Card>
  );
}

function Latency({ name, health: { calls, timed, legacy, candidate } }: Shown): VNode {
  if (timed === 0) {
    return (
      <Card title="Latency">
        <Empty title="Nothing timed yet" command={`cutover route ${name} shadow`}>
          Both sides must answer the same calls.
        </Empty>
      </Card>
    );
  }
  const sides = Object.entries({ legacy, unified: candidate });
  const longest = Math.max(legacy.p95 ?? 0, candidate.p95 ?? 0) || 1;
  return (
    <Card title="Latency" aside={`On the same ${counted(calls, 'call')}`}>
      {(['p50', 'p95'] as const).map((percentile) => (
        <div class="latency">
          <h3>{percentile === 'p50' ? 'Median' : '95th percentile'}</h3>
          {sides.map(([side, { [percentile]: length = 0 }]) => (
            <>
              <span class="muted">{labelOf(side)}</span>
              <svg aria-hidden="true" height="12">
                <rect class={side} width={`${(length / longest) * 100}%`} height="12" rx="2" />
              </svg>
              <span class="figure">{milliseconds(length)}</span>
            </>
          ))}
        </div>
      ))}
      <p class="muted small">
        Errors: {figure(legacy.errors)} on legacy, {figure(candidate.errors)} on unified.
      </p>
    </Card>
  );
}

function Verdicts({ name, tools }: Shown): VNode {
  return (
    <Card title="Verdicts per tool" aside="Real calls, on this build and configuration">
      {tools.length === 0 ? (
        <Empty title="Nothing compared yet" command={`cutover parity replay ${name}`}>
          Route the shim to `shadow`, or replay the calls that it has logged.
        </Empty>
      ) : (
        <Table label="Verdicts" heads={['Tool', ...VERDICTS.map(labelOf).map(overFigures)]}>
          {tools.map(({ tool, counts }) => (
            <tr>
              <th scope="row">
                <code>{tool}</code>
              </th>
              {VERDICTS.map((verdict) => {
                const count = counts[verdict] ?? 0;
                return (
                  <td class={count > 0 ? 'figure' : 'figure muted'}>
                    {verdict === 'mismatch' && count > 0 ? <Badge tone="bad">{figure(count)}</Badge> : figure(count)}
                  </td>
                );
              })}
            </tr>
          ))}
        </Table>
      )}
    </Card>
  );
}

function Callers({ callers, callerCount }: Shown): VNode | null {
  if (callerCount === 0) return null;
  const heads = ['Caller', 'Status', 'Last reached legacy (UTC)', 'Last call (UTC)', overFigures('Calls')];
  return (
    <Card title="Callers" aside={callerCount > callers.length && `${callers.length} of ${figure(callerCount)}`}>
      <Table label="Callers" heads={heads}>
        {callers.map(({ name, calls, lastAt, legacyAt, remaining }) => (
          <tr>
            <th scope="row">{name}</th>
            <td>
              <Standing remaining={remaining} moved={legacyAt !== lastAt} />
            </td>
            <td class="time">{legacyAt === undefined ? 'Never' : timeText(legacyAt)}</td>
            <td class="time">{timeText(lastAt)}</td>
            <td class="figure">{figure(calls)}</td>
          </tr>
        ))}
      </Table>
    </Card>
  );
}

/** A caller that has only fallen silent has not shown that it works without legacy. */
function Standing({ remaining, moved }: { remaining: boolean; moved: boolean }): VNode {
  if (remaining) return <Badge tone="warn">Still on legacy</Badge>;
  return moved ? <Badge tone="good">Off legacy</Badge> : <Badge tone="plain">Silent since legacy</Badge>;
}

function Moves({ moves }: Shown): VNode | null {
  if (moves.length === 0) return null;
  return (
    <Card title="Changes of mode">
      <Table label="Changes of mode" heads={['When (UTC)', 'Change', 'By', 'Override']}>
        {moves.map(({ at, from, to, operator, forced }) => (
          <tr>
            <td class="time">{timeText(at)}</td>
            <td class="time">{`${labelOf(from)} → ${labelOf(to)}`}</td>
            <td>{operator ?? <span class="muted">Command line</span>}</td>
            <td>
              {forced === undefined ? <span class="muted">None</span> : <Badge tone="warn">Forced</Badge>} {forced}
            </td>
          </tr>
        ))}
      </Table>
    </Card>
  );
}
