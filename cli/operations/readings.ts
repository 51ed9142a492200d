import { Counter, Gauge, type Registry } from 'prom-client';
import { isWritable, stateAgeSeconds, type Watched } from './condition.ts';

type Sample = [labels: Record<string, string>, value: number];

const STATUSES = ['idle', 'starting', 'up', 'down'];

/** Registers the metrics that are read at each scrape, and so cost a call nothing. */
export function addReadings(registry: Registry, { runtime, targets, gateway, recorder }: Watched): void {
  function gauge(name: string, help: string, labelNames: string[], read: () => number | Sample[] | Promise<number>) {
    async function collect(this: Gauge): Promise<void> {
      // A store that cannot be read must not take the other metrics with it.
      const samples = await Promise.resolve()
        .then(read)
        .catch(() => Number.NaN);
      this.reset();
      if (Array.isArray(samples)) for (const [labels, value] of samples) this.set(labels, value);
      else this.set(samples);
    }
    new Gauge({ name, help, labelNames, collect, registers: [registry] });
  }
  const { replica, trimmable } = runtime;
  const store = trimmable.shipped ?? trimmable.log;

  gauge('cutover_calls_in_flight', 'Calls that are running.', [], () => recorder.running);
  gauge('cutover_store_writable', '0 while events cannot be committed.', [], () => Number(isWritable(runtime)));
  gauge('cutover_log_size_bytes', "The events in this machine's store.", [], async () => (await store.extent()).bytes);
  gauge('cutover_nats_backlog_events', "This machine's events that NATS lacks.", [], () => replica?.backlog() ?? 0);
  gauge('cutover_state_age_seconds', 'Since the state was last in step with NATS.', [], () => stateAgeSeconds(runtime));
  gauge('cutover_database_connections', 'Connections to a database.', ['product', 'instance_name', 'state'], () =>
    targets.all.flatMap(({ product, instance, pool }) =>
      Object.entries(pool.connections).map(
        ([state, count]): Sample => [{ product, instance_name: instance, state }, count],
      ),
    ),
  );
  gauge('cutover_database_down', '1 if its last use found it unavailable.', ['product', 'instance_name'], () =>
    targets.all.map(({ product, instance, pool }) => [{ product, instance_name: instance }, Number(pool.isDown)]),
  );
  gauge('cutover_server_status', "1 for the status that a gateway's server has.", ['server', 'status'], () =>
    [...gateway.servers].flatMap(([server, { health }]) =>
      STATUSES.map((status): Sample => [{ server, status }, Number(health.status === status)]),
    ),
  );
  new Counter({
    name: 'cutover_log_refusals_total',
    help: 'Calls that were refused because the log could not be written.',
    registers: [registry],
    collect() {
      this.reset();
      this.inc(recorder.unrecordable);
    },
  });
}
