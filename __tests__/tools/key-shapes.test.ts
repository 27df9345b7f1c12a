import { largeTest, runScript } from "../support/helpers.js";
import { errorFor } from "../support/results.js";

// Keys are put together here, so that no scanner takes one for real.
const random = (length) => "a1B2c3D4e5".repeat(20).slice(0, length);
const pemLine = (edge, kind) => `-----${edge} ${kind}PRIVATE` + " KEY-----";
const pem = (kind, lineBreak) =>
  [pemLine("BEGIN", kind), random(64), `${random(20)}+/==`, pemLine("END", kind)].join(lineBreak);
const JWT = ["eyJ" + random(17), "eyJ" + random(40), `${random(20)}-_${random(20)}`].join(".");
const masked = async (text) =>
  (await errorFor(new Error(text), { maxResultChars: Infinity })).slice("Error: ".length);

test.each([
  ["OpenAI", "sk-" + random(48)],
  ["an OpenAI project", "sk-" + `proj-${random(9)}_${random(9)}-${random(60)}`],
  ["a live account", "sk-" + "live-abc123"],
  ["Anthropic", "sk-" + `ant-api03-${random(90)}-AA`],
  ["OpenRouter", "sk-" + `or-v1-${random(64)}`],
  ["Stripe", "sk_" + `live_${random(24)}`],
  ["Stripe's webhooks", "whsec_" + random(32)],
  ["GitHub", "ghp_" + random(36)],
  ["GitHub, fine-grained", "github_" + `pat_${random(22)}_${random(59)}`],
  ["GitLab", "glpat-" + `${random(27)}.01.${random(9)}`],
  ["Slack", "xoxb-" + `1234567890-1234567890-${random(24)}`],
  ["Google", "AIza" + random(35)],
  ["Google's OAuth", "ya29." + random(100)],
  ["npm", "npm_" + random(36)],
  ["Hugging Face", "hf_" + random(34)],
  ["SendGrid", "SG." + `${random(22)}.${random(43)}`],
  ["Bedrock, long-term", "ABSK" + `${random(60)}+/${random(60)}==`],
  ["Bedrock, short-term", "bedrock-api-" + `key-${random(150)}=`],
  ["a JWT", JWT],
  ["a PEM file", pem("", "\n")],
  ["a PEM file inside JSON", pem("RSA ", "\\n")],
])("a key of %s is masked wherever it stands", async (_, key) => {
  const around = (text) => `Incorrect API key provided: ${text}. Sent "${text}", a\\n${text} and q%3D${text}`;
  expect(await masked(around(key))).toBe(around("***"));
});

test("a private key is masked whole after its name, and to the end if it was cut", async () => {
  expect(await masked(`private_key: ${pem("EC ", "\n")} is bad`)).toBe("private_key: *** is bad");
  expect(await masked(`Bad: ${pem("", "\n").slice(0, 100)}`)).toBe("Bad: ***");
});

test("the path of a Slack webhook is masked", async () => {
  const hook = "https://hooks.slack" + ".com/services/";
  expect(await masked(`${hook}T0001/B0001/${random(24)} gave 404`)).toBe(`${hook}*** gave 404`);
});

test.each([
  `task-${random(32)} and disk_live_${random(24)}`,
  "sk-SK, sk-12345, sk-learn-model-training-pipeline, sk-550e8400-e29b-41d4-a716-446655440000",
  `pk_live_${random(24)} cus_${random(14)} pi_${random(24)} tooluse_${random(22)}`,
  "npm_config_registry npm_package_dependencies_typescript hf_hub_download ghp_short bedrock-api-key-rotation",
  `cursor eyJ${random(60)} is stale. Start again.`,
  `{"nextToken":"${JWT}"}`,
  `The file must start with ${pemLine("BEGIN", "")} on its own line`,
])("the ordinary text %s is left as it is", async (text) => {
  expect(await masked(text)).toBe(text);
});

test.each(["sk-", "-eyJ", " eyJaaaaaaaaa.", "ABSK ", "xoxb-", pemLine("BEGIN", "")])(
  "two megabytes of %j are read to the end",
  async (unit) => {
    expect(await masked(`${unit.repeat(2e6 / unit.length)}\nEnd`)).toMatch(/End$/);
  },
);

largeTest("a key of megabytes is masked, also where V8 no longer optimises patterns", async () => {
  const args = ["sk-", "ghp_", "ABSK", "eyJ12345678.a.", pemLine("BEGIN", "")];
  const { stdout } = await runScript("__tests__/support/long-texts.ts", { args: [...args, "eyJ"] });
  const lines = stdout.split("\n");
  expect(lines.slice(0, args.length)).toEqual(args.map(() => "Error: ***"));
  expect(lines[args.length]).toMatch(/^Error: eyJQ/);
});
