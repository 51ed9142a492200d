import { cleanUp } from './cleanup.ts';
import { dockerAnswers, startPostgresContainer } from './containers.ts';
import { queryOnce, startPostgres } from './postgres.ts';
import { findChromium, findProgram } from './programs.ts';
import { announceSharedServers } from './shared-servers.ts';

/** Starts the one Postgres that all test files share. */
export async function setup(): Promise<void> {
  try {
    const docker = dockerAnswers();
    if (!docker) {
      // Unpacking now keeps downloads out of the tests' time limits, and reports a missing server once.
      findProgram('nats-server');
      findProgram('pgbouncer');
      findChromium();
    }
    const { url } = docker && !process.env.CUTOVER_TEST_PG_BIN ? await startPostgresContainer() : await startPostgres();
    const hypopg = await queryOnce(url, "select from pg_available_extensions where name = 'hypopg'");
    announceSharedServers({ postgresUrl: url, hypopg: hypopg.length > 0 });
  } catch (error) {
    await cleanUp();
    // If this threw, vitest would bury what to install under a stack trace and "No test files found".
    console.error(error instanceof Error ? error.message : error);
    process.exit(2);
  }
}

export const teardown = cleanUp;
