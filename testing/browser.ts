import { join } from 'node:path';
import { type Browser, chromium } from 'playwright-core';
import { onCleanup } from './cleanup.ts';
import { findChromium } from './programs.ts';

/** Headless Chromium. Playwright's own flags already keep it from calling home. */
export async function startBrowser(): Promise<Browser> {
  const { bin, env } = findChromium();
  const browser = await chromium.launch({
    executablePath: join(bin, 'chromium'),
    env: env as Record<string, string>,
    args: ['--disable-gpu', '--disable-quic'],
  });
  onCleanup(() => browser.close());
  return browser;
}
