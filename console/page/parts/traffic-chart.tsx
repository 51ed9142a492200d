import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Series } from '../../api/migration.ts';
import { figure, labelOf, timeText } from '../figures.ts';
import { overFigures, Table } from './layout.tsx';

const HEIGHT = 210;
const MARGIN = { top: 10, right: 8, bottom: 42, left: 58 };
const LABEL_WIDTH = 90;
const compact = new Intl.NumberFormat('en', { notation: 'compact' });

const SCALES: { ms: number; unit: string; parts: Intl.DateTimeFormatOptions }[] = [
  { ms: 86_400_000, unit: 'day', parts: { month: 'short', day: 'numeric' } },
  { ms: 3_600_000, unit: 'hour', parts: { month: 'short', day: 'numeric', hour: '2-digit', minute: '2-digit' } },
  { ms: 60_000, unit: 'minute', parts: { timeStyle: 'short' } },
  { ms: 1000, unit: 'second', parts: { timeStyle: 'medium' } },
];

export function Legend(): VNode {
  return (
    <ul class="legend">
      {['legacy', 'unified'].map((side) => (
        <li>
          <svg aria-hidden="true" width="12" height="12">
            <rect class={side} width="12" height="12" rx="2" />
          </svg>
          {labelOf(side)}
        </li>
      ))}
    </ul>
  );
}

/** Stacked bars. Legacy's are hatched, so the sides differ in more than colour. */
export function TrafficChart({ series: { stepMs, bars } }: { series: Series }): VNode {
  const frame = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(600);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth(Math.max(200, entry?.contentRect.width ?? 0)));
    observer.observe(frame.current as HTMLDivElement);
    return () => observer.disconnect();
  }, []);

  const { ms, unit, parts } = SCALES.find((scale) => stepMs >= scale.ms) as (typeof SCALES)[number];
  const title = `Calls per ${stepMs === ms ? unit : `${stepMs / ms} ${unit}s`}`;
  const ticks = ticksUpTo(Math.max(...bars.map(({ legacy, unified }) => legacy + unified)));
  const floor = HEIGHT - MARGIN.bottom;
  const heightOf = (calls: number): number => (calls / (ticks.at(-1) as number)) * (floor - MARGIN.top);
  const slot = (width - MARGIN.left - MARGIN.right) / bars.length;
  const labelEvery = Math.ceil(LABEL_WIDTH / slot);

  return (
    <div ref={frame} class="chart">
      <svg
        viewBox={`0 0 ${width} ${HEIGHT}`}
        height={HEIGHT}
        role="img"
        aria-label={`${title}, by the side that answered`}
      >
        <pattern id="hatch" width="5" height="5" patternUnits="userSpaceOnUse" patternTransform="rotate(45)">
          <rect class="hatch-ground" width="5" height="5" />
          <rect class="hatch-line" width="1.2" height="5" />
        </pattern>
        {ticks.map((tick) => (
          <g transform={`translate(0 ${floor - heightOf(tick)})`}>
            <line x1={MARGIN.left} x2={width - MARGIN.right} class={tick === 0 ? 'axis' : undefined} />
            <text x={MARGIN.left - 8} dy="4" text-anchor="end">
              {compact.format(tick)}
            </text>
          </g>
        ))}
        {bars.map(({ at, legacy, unified }, index) => {
          const bar = { x: slot * 0.14, width: slot * 0.72 };
          // One call must show, however tall the other bars are.
          const [below = 0, above = 0] = [legacy, unified].map((calls) => calls && Math.max(2, heightOf(calls)));
          const labelled = index % labelEvery === 0 && (bars.length - index - 0.5) * slot > LABEL_WIDTH / 3;
          return (
            <g transform={`translate(${MARGIN.left + index * slot} ${floor})`}>
              <title>{`${timeText(at)}: ${figure(legacy)} legacy, ${figure(unified)} unified`}</title>
              <rect {...bar} class="legacy" y={-below} height={below} />
              <rect {...bar} class="unified" y={-below - above} height={above} />
              {labelled && (
                <text x={slot / 2} y="18" text-anchor="middle">
                  {timeText(at, parts)}
                </text>
              )}
            </g>
          );
        })}
        <text transform={`translate(11 ${(floor + MARGIN.top) / 2}) rotate(-90)`} text-anchor="middle">
          {title}
        </text>
        <text x={(width + MARGIN.left) / 2} y={HEIGHT - 4} text-anchor="middle">
          Time (UTC)
        </text>
      </svg>
      <details class="small">
        <summary>Show as a table</summary>
        <Table label={title} heads={['From (UTC)', overFigures('Legacy'), overFigures('Unified')]}>
          {bars.map(({ at, legacy, unified }) => (
            <tr>
              <td>{timeText(at)}</td>
              <td class="figure">{figure(legacy)}</td>
              <td class="figure">{figure(unified)}</td>
            </tr>
          ))}
        </Table>
      </details>
    </div>
  );
}

/** Round, whole numbers from zero to just past `most`. */
function ticksUpTo(most: number): number[] {
  const rough = Math.max(1, most / 4);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10) * power;
  return Array.from({ length: Math.max(1, Math.ceil(most / step)) + 1 }, (_, index) => index * step);
}
