import type { Browser } from 'playwright-core';

/** The console's API as one token's holder. A body makes the request a change. */
export function consoleApi(url: string, token: string | undefined, headers: Record<string, string> = {}) {
  return async (path: string, body?: object | string) => {
    const response = await fetch(`${url}/console/api/${path}`, {
      method: body ? 'POST' : 'GET',
      body: typeof body === 'object' ? JSON.stringify(body) : body,
      headers: { 'content-type': 'application/json', ...(token && { authorization: `Bearer ${token}` }), ...headers },
    });
    const text = await response.text();
    return { status: response.status, text, json: JSON.parse(text) };
  };
}

/** Signs in by keyboard. `faults` collects all that a page of ours must never do. */
export async function signIn(browser: Browser, url: string, token: string) {
  const page = await (await browser.newContext()).newPage();
  const faults: string[] = [];
  page.on('dialog', (dialog) => (faults.push(dialog.message()), dialog.dismiss()));
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()));
  page.on(
    'request',
    (sent) => (!sent.url().startsWith(`${url}/console`) || sent.url().includes(token)) && faults.push(sent.url()),
  );
  await page.goto(`${url}/console`);
  await page.getByLabel('Operator token').fill(token);
  await page.keyboard.press('Enter');
  await page.locator('main :is(.card, .empty)').first().waitFor();
  return { page, faults };
}
