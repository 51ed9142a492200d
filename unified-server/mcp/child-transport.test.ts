import { expect, test } from 'vitest';
import { ChildTransport } from './child-transport.ts';

test('what is sent in the turn of the close still reaches the child', async () => {
  const script = `
    process.on('SIGTERM', () => {});
    process.stdin.pipe(process.stderr);
    console.log('{"jsonrpc":"2.0","method":"ready"}')`;
  const child = new ChildTransport({ command: process.execPath, args: ['-e', script] }, 1000);
  await new Promise((received, refused) => child.start({ received, refused, lost() {} } as any).catch(refused));
  void child.send({ jsonrpc: '2.0', method: 'last' });
  await child.close();
  expect(child.lastWords).toBe('{"jsonrpc":"2.0","method":"last"}\n');
});
