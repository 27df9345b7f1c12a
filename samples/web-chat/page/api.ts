const TIMEOUT_MS = 30_000;

/** The server answered, and did not do what was asked. After any other error, it may have. */
export class Refusal extends Error {}

async function request<Value>(url: string, init?: RequestInit): Promise<Value | undefined> {
  const response = await fetch(url, { ...init, signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (response.status >= 500) throw new Error(`The server answered ${response.status}.`);
  if (!response.ok) throw new Refusal(await response.text());
  return response.status === 204 ? undefined : ((await response.json()) as Value);
}

/** Gives nothing for a 204. */
export function get<Value>(url: string): Promise<Value | undefined> {
  return request(url);
}

export function post<Value>(url: string, body: object): Promise<Value | undefined> {
  const headers = { "content-type": "application/json" };
  return request(url, { method: "POST", headers, body: JSON.stringify(body) });
}
