// `npm run check:package` tries real old versions of the SDK.
import { BOTH_FORMS, CLAUDE, endpoint } from "../support/helpers.js";

/** What a client from another copy of the SDK looks like. */
const clientOfVersion = (version, { client }) => ({
  config: { defaultUserAgentProvider: jest.fn(async () => [["aws-sdk-js", version]]) },
  send: (...args) => client.send(...args),
});

describe.each(BOTH_FORMS)("%s", (_, run) => {
  const ask = (client) => run({ client, modelId: CLAUDE, prompt: "Hi." });

  test.each(["3.99.0", "3.982.0"])(
    "a client of SDK %s is refused with the version needed",
    async (version) => {
      const bedrock = await endpoint(["Hello."]);
      await expect(ask(clientOfVersion(version, bedrock))).rejects.toMatchObject({
        code: "invalid_request",
        message: expect.stringContaining("3.983.0 or later"),
      });
      expect(bedrock.requests).toEqual([]);
    },
  );

  test.each(["3.983.0", "3.1000.0", "4.0.0", undefined])("a client of SDK %s is used", async (version) => {
    const bedrock = await endpoint(["Hello."]);
    expect((await ask(clientOfVersion(version, bedrock))).text).toBe("Hello.");
  });

  test("a wrapper that has only `send` is used", async () => {
    const { client } = await endpoint(["Hello."]);
    expect((await ask({ send: (...args) => client.send(...args) })).text).toBe("Hello.");
  });

  test("a client is asked for its version once", async () => {
    const client = clientOfVersion("3.1000.0", await endpoint(() => "Hello."));
    await ask(client);
    await ask(client);
    expect(client.config.defaultUserAgentProvider).toHaveBeenCalledTimes(1);
  });
});
