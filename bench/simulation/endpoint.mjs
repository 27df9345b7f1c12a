import { startLocalBedrock } from "#converse-tools/testing";

/**
 * Gives the requests that `run` makes to the library's local endpoint, with its cache on.
 * Nothing is timed in a simulation, so the endpoint can share the contestant's process.
 */
export async function requestsOf(run, script, options) {
  const bedrock = await startLocalBedrock(script, { cache: true, ...options });
  process.env.AWS_ENDPOINT_URL = bedrock.url;
  try {
    await run();
  } finally {
    await bedrock.close();
  }
  return bedrock.requests;
}
