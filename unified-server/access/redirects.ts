export type Fetch = (url: string | URL, init?: RequestInit) => Promise<Response>;

const MAX_REDIRECTS = 5;

/** Follows a redirect only within the origin. `fetch` takes every header but `Authorization` wherever one points. */
export function withinOrigin(send: Fetch): Fetch {
  async function follow(url: URL, init: RequestInit, left: number): Promise<Response> {
    const response = await send(url, { ...init, redirect: 'manual' });
    const keepsMethod = (init.method ?? 'GET') === 'GET' ? [301, 302, 303, 307, 308] : [307, 308];
    const location = keepsMethod.includes(response.status) ? response.headers.get('location') : null;
    const next = location === null ? null : URL.parse(location, url.href);
    if (next?.origin !== url.origin || left === 0) return response;
    await response.body?.cancel();
    return follow(next, init, left - 1);
  }
  return (url, init = {}) => (init.redirect === 'error' ? send(url, init) : follow(new URL(url), init, MAX_REDIRECTS));
}
