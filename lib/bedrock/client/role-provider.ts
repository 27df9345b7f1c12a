// Loaded when a role is first assumed. An `import()` of the package itself would put all its providers in a bundle.
export { fromTemporaryCredentials } from "@aws-sdk/credential-providers";
