import { cluster } from './cluster.ts';
import { kills } from './kills.ts';
import { longReplay } from './long-replay.ts';
import { natsOutage } from './nats-outage.ts';
import { postgresRestart } from './postgres-restart.ts';
import { soak } from './soak.ts';
import type { Scenario } from './stage.ts';

export const scenarios: Record<string, Scenario> = {
  'kills-embedded': kills('embedded'),
  'kills-nats': kills('nats'),
  'nats-outage': natsOutage,
  cluster,
  'postgres-restart': postgresRestart,
  soak,
  'long-replay-embedded': longReplay('embedded'),
  'long-replay-nats': longReplay('nats'),
};
