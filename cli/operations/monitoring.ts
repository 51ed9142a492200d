import { collectDefaultMetrics, Registry } from 'prom-client';
import { sendJson } from '../../unified-server/mcp/http-messages.ts';
import type { Probe } from '../../unified-server/mcp/http-server.ts';
import { Targets } from '../../unified-server/postgres/targets.ts';
import { statuses } from '../../unified-server/rest/statuses.ts';
import { openCatalogue } from '../catalogue.ts';
import type { Runtime } from '../runtime.ts';
import { openService, type Service } from '../server.ts';
import { readinessOf, type Watched } from './condition.ts';
import { EventCounts } from './event-counts.ts';
import { addReadings } from './readings.ts';
import { scrapeGuard } from './scrape-access.ts';

const UNCACHED = { 'cache-control': 'no-store' };

/** The service, with `/healthz`, `/readyz` and `/metrics`. */
export async function openMonitoredService(runtime: Runtime): Promise<Service> {
  const registry = new Registry();
  const log = new EventCounts(registry, runtime.config.products).wrap(runtime.log);
  const targets = new Targets(runtime.config);
  const service = await openService({ ...runtime, log }, openCatalogue(runtime, undefined, targets));
  const watched = { runtime, targets, gateway: service.gateway, recorder: service.recorder };
  addReadings(registry, watched);
  const probes = new Map<string, Probe>([
    ['/healthz', (_, response) => sendJson(response, 200, { alive: true }, UNCACHED)],
    ['/readyz', readiness(watched)],
    ['/metrics', metrics(runtime, registry)],
  ]);
  return { ...service, probes };
}

function readiness(watched: Watched): Probe {
  return (_, response, draining) => {
    const body = readinessOf(watched, draining);
    sendJson(response, body.ready ? 200 : 503, body, UNCACHED);
  };
}

function metrics(runtime: Runtime, registry: Registry): Probe {
  const reasonToRefuse = scrapeGuard(runtime);
  let scraped = false;
  return async (request, response) => {
    const refusal = reasonToRefuse(request);
    if (refusal) return sendJson(response, statuses[refusal.code], refusal, { 'www-authenticate': 'Bearer' });
    // They sample the event loop a hundred times a second, which a server that nobody scrapes is spared.
    if (!scraped) collectDefaultMetrics({ register: registry });
    scraped = true;
    const text = await registry.metrics();
    response.writeHead(200, { 'content-type': registry.contentType, ...UNCACHED }).end(text);
  };
}
