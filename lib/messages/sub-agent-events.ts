/** A sub-agent's events travel as a tool's progress. This tells them from data of the tool's own that looks alike. */
export const subAgentEvents = new WeakSet<object>();
