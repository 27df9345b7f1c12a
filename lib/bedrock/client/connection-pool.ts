import type http from "node:http";
import https from "node:https";
import type { Duplex } from "node:stream";
import { NodeHttpHandler, type NodeHttpHandlerOptions } from "@smithy/node-http-handler";

// On Node 22, an ES module that imports `node:http` also loads all of `fetch`, which is a tenth of a cold start.
const HttpAgent = Object.getPrototypeOf(https.Agent) as typeof http.Agent;

// The SDK's cap of 50 sockets would queue the 51st stream until another one ends.
const AGENT_OPTIONS = { keepAlive: true, maxSockets: Infinity };

const idleSince = new WeakMap<Duplex, number>();
const markIdle = (socket: Duplex) => idleSince.set(socket, Date.now());

/**
 * The SDK's HTTP/1.1 handler with keep-alive. Idle time is read from the clock at each request:
 * a frozen Lambda runs no timers, and a socket that a NAT dropped meanwhile would swallow the request.
 */
export class PooledHandler extends NodeHttpHandler {
  readonly #agents: http.Agent[];
  readonly #maxIdleMs: number;

  constructor(maxIdleMs: number, options: NodeHttpHandlerOptions = {}) {
    const httpAgent = toAgent(HttpAgent, options.httpAgent);
    const httpsAgent = toAgent(https.Agent, options.httpsAgent);
    super({ ...options, httpAgent, httpsAgent });
    this.#maxIdleMs = maxIdleMs;
    this.#agents = [httpAgent, httpsAgent];
    // Clients may share an agent of the caller's, which needs the listener only once.
    for (const agent of this.#agents) agent.off("free", markIdle).on("free", markIdle);
  }

  override handle(...request: Parameters<NodeHttpHandler["handle"]>) {
    for (const agent of this.#agents) closeIdleSockets(agent, this.#maxIdleMs);
    return super.handle(...request);
  }
}

function closeIdleSockets(agent: http.Agent, maxIdleMs: number): void {
  const now = Date.now();
  for (const pool of Object.values(agent.freeSockets)) {
    const stale = pool?.filter((socket) => now - (idleSince.get(socket) ?? now) > maxIdleMs) ?? [];
    for (const socket of stale) {
      socket.destroy();
      // It must leave the pool now, not at `close`, or it would get this very request.
      socket.emit("agentRemove");
    }
  }
}

function toAgent<Agent extends http.Agent>(Kind: new (options: object) => Agent, given: object = {}): Agent {
  return "destroy" in given ? (given as Agent) : new Kind({ ...AGENT_OPTIONS, ...given });
}
