import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { counted } from '../../../core/words.ts';
import type { Switchable } from '../../../unified-server/gateway/switches.ts';
import type { NamespaceNode, Overview, Position, ServerNode, ToolNode } from '../../../unified-server/gateway/tree.ts';
import { useView } from '../api.ts';
import { Confirmation, type Step } from '../parts/form.tsx';
import { Badge, Card, Empty, Loading, Notice, Prose, type Tone } from '../parts/layout.tsx';
import { switching } from '../parts/steps.tsx';
import type { Page, PageProps } from './page.ts';

const HEALTH: Record<NonNullable<ServerNode['health']>['status'], [Tone, string]> = {
  up: ['good', 'Up'],
  down: ['bad', 'Down'],
  starting: ['warn', 'Starting'],
  idle: ['plain', 'Not started'],
};

interface Switching {
  begin(step: Step): void;
}

export const gateway: Page = {
  path: 'gateway',
  title: 'Gateway',
  summary: 'What each endpoint serves, and how its servers are. A switch holds on every endpoint, from the next call.',
  icon: 'M3 12h6m0 0c4 0 3-7 7-7h5M9 12h12M9 12c4 0 3 7 7 7h5',
  View: ({ session }: PageProps): VNode =>
    session.grantedAll ? (
      <Switchboard />
    ) : (
      <Empty
        title="The gateway is not granted to you"
        command="cutover token create --name NAME --scope operator --grant '*/*'"
      >
        It belongs to no product, so only operators of every product see it.
      </Empty>
    ),
};

function Switchboard(): VNode {
  const [{ step, done }, setState] = useState<{ step?: Step; done?: string }>({});
  return (
    <>
      {done && <Notice tone="good">{done}</Notice>}
      <Loading loaded={useView('gateway')}>
        {(overview) => <Tree {...overview} begin={(next) => setState({ step: next, done })} />}
      </Loading>
      {step && <Confirmation step={step} onClose={(said) => setState({ done: said })} />}
    </>
  );
}

function Tree({ endpoints, off, unreached, begin }: Overview & Switching): VNode {
  return (
    <>
      {unreached.length > 0 && (
        <Notice tone="warn">No endpoint has these servers, so nobody reaches them: {unreached.join(', ')}.</Notice>
      )}
      {endpoints.map(({ path, listed, namespaces }) => (
        <Card key={path} title={path} aside={`Serves ${counted(listed, 'tool')}`}>
          {namespaces.map((namespace) => (
            <Namespace key={namespace.name} {...namespace} begin={begin} />
          ))}
        </Card>
      ))}
      {off.length > 0 && (
        <Card title="Switched off">
          <ul class="branches">
            {off.map(({ kind, name }) => (
              <li key={`${kind}/${name}`} class="branch">
                <p>
                  <span class="muted">{kind}</span> <code>{name}</code>
                </p>
                <Switch kind={kind} name={name} position="off" begin={begin} />
              </li>
            ))}
          </ul>
        </Card>
      )}
      {endpoints.length === 1 && (
        <Empty title="No other server is behind the gateway">
          Add `servers`, `namespaces` and `endpoints` to the configuration. They appear here without a restart.
        </Empty>
      )}
    </>
  );
}

function Namespace({ name, position, servers, begin }: NamespaceNode & Switching): VNode {
  return (
    <section class="namespace" aria-label={`Namespace ${name}`}>
      <header class="branch">
        <h3>
          <span class="muted">Namespace</span> {name}
        </h3>
        <Switch kind="namespace" name={name} position={position} begin={begin} />
      </header>
      <ul class="branches">
        {servers.map((server) => (
          <Server key={server.name} {...server} begin={begin} />
        ))}
      </ul>
    </section>
  );
}

function Server({ name, position, health, callers, tools, begin }: ServerNode & Switching): VNode {
  const [open, setOpen] = useState(false);
  const [tone, label] = health ? HEALTH[health.status] : [];
  const withheld = tools.filter((tool) => tool.withheld).length;
  const listed = tools.filter((tool) => tool.listed).length;
  return (
    <li aria-label={`Server ${name}`}>
      <div class="branch">
        <div class="row">
          <button type="button" class="disclose" aria-expanded={open} onClick={() => setOpen(!open)}>
            <strong>{name}</strong>
          </button>
          {tone ? <Badge tone={tone}>{label}</Badge> : <span class="stage">Built in</span>}
          {callers && <span class="muted small">Its tools are listed only to: {callers.join(', ')}</span>}
          {withheld > 0 && <Badge tone="warn">{`${withheld} withheld`}</Badge>}
          {tools.length > 0 && (
            <span class="muted small">{`${listed} of ${counted(tools.length, 'tool')} served`}</span>
          )}
        </div>
        <Switch kind="server" name={name} position={position} begin={begin} />
      </div>
      {health?.error && <pre class="fault">{health.error}</pre>}
      {open && (
        <ul class="branches tools">
          {tools.length === 0 && <li class="branch muted">It has listed no tools to you.</li>}
          {tools.map((tool) => (
            <Tool key={tool.prefixed} {...tool} begin={begin} />
          ))}
        </ul>
      )}
    </li>
  );
}

function Tool({ name, prefixed, description, pins, position, listed, withheld, begin }: ToolNode & Switching): VNode {
  return (
    <li class="branch" aria-label={`Tool ${prefixed}`}>
      <div>
        <div class="row">
          <code>{name}</code>
          {name !== prefixed && <span class="muted small">renamed from {prefixed}</span>}
          {pins.length > 0 && <span class="stage">Pinned: {pins.join(', ')}</span>}
          {withheld && <Badge tone="warn">Withheld</Badge>}
          {!listed && !withheld && <Badge tone="plain">Not served</Badge>}
        </div>
        <p class="muted small">{withheld ?? <Prose text={description} />}</p>
      </div>
      <Switch kind="tool" name={prefixed} position={position} begin={begin} />
    </li>
  );
}

function Switch({
  kind,
  name,
  position,
  begin,
}: Switching & { kind: Switchable; name: string; position: Position }): VNode {
  if (position === 'disabled') return <span class="muted small">Off in the configuration</span>;
  const on = position === 'on';
  return (
    <button
      type="button"
      role="switch"
      aria-checked={on}
      aria-label={`${kind} ${name}`}
      onClick={() => begin(switching(kind, name, !on))}
    >
      {on ? 'On' : 'Off'}
    </button>
  );
}
