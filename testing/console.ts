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
