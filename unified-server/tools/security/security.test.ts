import { beforeAll, describe, expect, test } from 'vitest';
import { createDatabase } from '../../../testing/postgres.ts';
import { roles, toolsOn } from '../../../testing/tools.ts';

let database;
let clerks;
let clerk;
beforeAll(async () => {
  database = await createDatabase();
  const [stranger, keeper] = [`${database.name}_stranger`, `${database.name}_keeper`];
  [clerks, clerk] = [`${database.name}_clerks`, `${database.name}_clerk`];
  await database.query(`
    create role ${clerks}; create role ${stranger}; create role ${keeper};
    create role ${clerk} login password 'a clerk' connection limit 3 in role ${clerks}, ${stranger};
    create schema app; create schema neighbour authorization ${stranger};
    create table app."Order Items" (id serial, total int); create table app.closed (); create table app.vault ();
    create table neighbour.notes (); create function app.f(int) returns int language sql as 'select 1';
    grant select on app."Order Items" to ${clerks} with grant option; grant update (total) on app."Order Items" to ${clerk};
    grant select on app.vault to ${keeper}; revoke all on app.closed from current_user;
    alter table app.closed enable row level security;
    create policy small on app."Order Items" as restrictive for update to ${clerks} using (total < 10) with check (total > 0);
    create policy theirs on neighbour.notes using (true); create policy kept on app.vault using (true)`);
});

describe.each(roles)('as the %s role', (role) => {
  let shop;
  beforeAll(async () => {
    shop = await toolsOn(database, role, { denyTables: ['vault'] });
  });

  test('list_roles shows grantees, their members and the connected role, and no others', async () => {
    const rows = await shop.rows('list_roles');
    expect(rows).toContainEqual(expect.objectContaining({ name: clerk, member_of: [clerks], connection_limit: 3 }));
    expect(rows.filter(({ connected }) => connected)).toMatchObject([{ name: new URL(shop.url).username }]);
    expect(JSON.stringify(rows)).not.toMatch(/stranger|keeper|SCRAM|md5/);
  });

  test("a role's privileges are its own, its groups' and PUBLIC's", async () => {
    expect(await shop.rows('list_privileges', { role: clerk })).toMatchObject([
      { name: 'Order Items', kind: 'table', grantee: clerks, privileges: ['SELECT'], grantable: ['SELECT'] },
      { name: 'Order Items', column: 'total', grantee: clerk, privileges: ['UPDATE'], grantable: null },
      { name: 'f(integer)', grantee: 'PUBLIC', privileges: ['EXECUTE'] },
    ]);
    expect(JSON.stringify(await shop.ok('list_privileges'))).not.toMatch(/neighbour|vault/);
    const ofTable = await shop.rows('list_privileges', { table: 'Order Items' });
    expect(new Set(ofTable.map(({ name }) => name))).toEqual(new Set(['Order Items']));
  });

  test('list_policies shows a policy that is not in force, and row security without a policy', async () => {
    expect(await shop.rows('list_policies')).toMatchObject([
      {
        name: 'small',
        row_security: 'disabled',
        command: 'update',
        permissive: false,
        roles: [clerks],
        using: '(total < 10)',
      },
      { table: 'closed', row_security: 'enabled', name: null, command: null },
    ]);
  });
});
