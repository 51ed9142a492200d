import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { counted } from '../../../core/words.ts';
import type { Tried } from '../../api/tools.ts';
import { change, Failure, useView, type View } from '../api.ts';
import { labelOf } from '../figures.ts';
import { parseExact, textOf } from '../parts/exact.tsx';
import { Field, useSubmit } from '../parts/form.tsx';
import { Badge, Card, Empty, Loading, NoProduct, Notice, Problem, Prose, Table } from '../parts/layout.tsx';
import { argumentsOf, type Property, SchemaField } from '../parts/schema-fields.tsx';
import type { Page, PageProps } from './page.ts';

interface Rows {
  columns: { name: string; type: string }[];
  rows: unknown[][];
  truncated?: boolean;
  note?: string;
}

export const tryTool: Page = {
  path: 'try',
  title: 'Try a tool',
  summary: "Calls the unified server as you. Your token's grants apply, and the call is logged.",
  icon: 'm5 7 5 5-5 5M13 17h6',
  View: ({ session }: PageProps): VNode =>
    session.targets.length === 0 ? (
      <NoProduct />
    ) : (
      <Loading loaded={useView('tools')}>{(offered) => <Trial {...offered} targets={session.targets} />}</Loading>
    ),
};

function Trial({ tools, argumentNames, targets }: View<'tools'> & { targets: string[] }): VNode {
  const [wanted, setName] = useState('query');
  const [tried, setTried] = useState<Tried>();
  // The wanted tool may be switched off, or outside the token's profile.
  const tool = tools.find((one) => one.name === wanted) ?? tools[0];
  const name = tool?.name;
  const { required = [], properties = {} } = tool?.inputSchema ?? {};
  const {
    [argumentNames.product]: onTarget,
    [argumentNames.instance]: _,
    ...others
  } = properties as Record<string, Property>;

  const { onSubmit, busy, failure } = useSubmit(async (values) => {
    setTried(undefined);
    const [product, instance] = values['cutover/target']?.split('/') ?? [];
    const target = { [argumentNames.product]: product, [argumentNames.instance]: instance };
    setTried(await change('call', { tool: name, arguments: { ...target, ...argumentsOf(others, values) } }));
  });
  const choose = (next: string): void => {
    setName(next);
    setTried(undefined);
  };

  if (!tool) {
    return <Empty title="No tool is open to you">They are all switched off, or outside your token's profile.</Empty>;
  }
  return (
    <>
      <form class="card stack" onSubmit={onSubmit}>
        <div class="fields">
          <Field label="Tool">
            {(id) => (
              <select id={id} value={name} onChange={({ currentTarget }) => choose(currentTarget.value)}>
                {tools
                  .map((one) => one.name)
                  .sort()
                  .map((one) => (
                    <option value={one}>{one}</option>
                  ))}
              </select>
            )}
          </Field>
          {onTarget && (
            <Field label="Product and instance">
              {(id) => (
                <select id={id} name="cutover/target" required>
                  {targets.map((target) => (
                    <option value={target}>{target}</option>
                  ))}
                </select>
              )}
            </Field>
          )}
        </div>
        <p class="muted">
          <Prose text={tool.description ?? ''} />
        </p>
        <div class="fields" key={name}>
          {Object.entries(others).map(([key, property]) => (
            <SchemaField name={key} property={property} required={required.includes(key)} />
          ))}
        </div>
        <div class="row">
          <button type="submit" class="primary" aria-disabled={busy}>
            {busy ? 'Running…' : 'Run'}
          </button>
          {tool.annotations?.readOnlyHint ? (
            <Badge tone="good">Only reads</Badge>
          ) : (
            <Badge tone="warn">Makes a change</Badge>
          )}
        </div>
        <Problem failure={failure} />
      </form>
      <div aria-live="polite">{tried && <Result {...tried} />}</div>
    </>
  );
}

function Result({ outcome, text }: Tried): VNode {
  const value = parseExact(text);
  if (outcome !== 'ok') {
    const { code = outcome, message = text, hint = '' } = (value ?? {}) as Record<string, string>;
    return (
      <Card title={labelOf(outcome)} aside={<code>{code}</code>}>
        <Problem failure={new Failure({ message, hint })} />
      </Card>
    );
  }
  if (!isRows(value)) {
    return (
      <Card title="Result">
        <pre>{value === undefined ? text : textOf(value, 2)}</pre>
      </Card>
    );
  }
  const heads = value.columns.map(({ name, type }) => (
    <>
      <strong>{name}</strong> {type}
    </>
  ));
  return (
    <Card title="Result" aside={counted(value.rows.length, 'row')}>
      {value.truncated && <Notice tone="warn">There are more rows than these.</Notice>}
      {value.note && <Notice tone="plain">{value.note}</Notice>}
      <div class="result">
        <Table label="Rows" heads={heads}>
          {value.rows.map((row) => (
            <tr>
              {row.map((cell) => (
                <td class="cell">{cell === null ? <i class="muted">NULL</i> : textOf(cell)}</td>
              ))}
            </tr>
          ))}
        </Table>
      </div>
    </Card>
  );
}

function isRows(value: unknown): value is Rows {
  const { columns, rows } = (value ?? {}) as Partial<Rows>;
  return Array.isArray(columns) && Array.isArray(rows) && rows.every(Array.isArray);
}
