// A file of its own, so that it loads only when a role is assumed and a bundle takes only this command.
// Every Bedrock client already depends on this package. The public ones that offer STS would be installed at
// their newest, and bring a second, or a newer, core of the SDK into the user's project.
export { AssumeRoleCommand, STSClient } from "@aws-sdk/nested-clients/sts";
