import { Agent, request } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';

export const ITEMS_SQL = `create table items as select n as id, 'item ' || n as name from generate_series(0, 999) n;
  alter table items add primary key (id)`;

/** What callers saw. Each call has a number, which is among its arguments and in its answer. */
export interface Seen {
  /** The numbers of the calls that got any answer, an error too. */
  answered: number[];
  right: number;
  wrong: number;
  /** By code. */
  errors: Record<string, number>;
  /** Calls whose connection broke or was refused. */
  unanswered: number;
}

const agent = new Agent({ keepAlive: true });

/** One tool call as a plain POST, with no MCP library. Gives the HTTP status and the body. */
export function post(url: string, token: string, name: string, given: object): Promise<[number, string]> {
  const headers = {
    authorization: `Bearer ${token}`,
    'content-type': 'application/json',
    accept: 'application/json, text/event-stream',
  };
  return new Promise((resolve, reject) => {
    request(url, { method: 'POST', headers, agent }, (response) => {
      let body = '';
      response.setEncoding('utf8').on('data', (text) => (body += text));
      response.on('error', reject).on('end', () => resolve([response.statusCode as number, body]));
    })
      .on('error', reject)
      .end(JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name, arguments: given } }));
  });
}

/** Sixteen callers query `shop` on these servers in turn, at `rate` calls a second at most, until `stop`. */
export function startLoad(urls: () => string[], token: string, rate = Number.POSITIVE_INFINITY) {
  const seen: Seen = { answered: [], right: 0, wrong: 0, errors: {}, unanswered: 0 };
  let [next, due, running] = [0, 0, true];

  async function call(n: number): Promise<void> {
    const servers = urls();
    const sql = 'select name, $1::int as n from items where id = $1::int % 1000';
    const [, body] = await post(`${servers[n % servers.length]}/mcp`, token, 'query', {
      product: 'shop',
      sql,
      params: [n],
    });
    const { result, error } = JSON.parse(body);
    seen.answered.push(n);
    const { code, rows } = result ? JSON.parse(result.content[0].text) : { code: `rpc ${error.code}`, rows: [] };
    if (code) seen.errors[code] = (seen.errors[code] ?? 0) + 1;
    else if (JSON.stringify(rows) === `[["item ${n % 1000}",${n}]]`) seen.right++;
    else seen.wrong++;
  }

  async function caller(): Promise<void> {
    while (running) {
      due = Math.max(due, performance.now() - 20) + 1000 / rate;
      const early = due - performance.now();
      if (early > 0) await sleep(early);
      await call(next++).catch(() => {
        seen.unanswered++;
        return sleep(20);
      });
    }
  }

  const callers = Promise.all(Array.from({ length: 16 }, caller));
  async function stop(): Promise<Seen> {
    running = false;
    await callers;
    return seen;
  }
  return { seen, stop };
}
