import { runTools } from "converse-tools";
import { call, said } from "./helpers.js";

export const answerOf = async (run, options?) =>
  (await runTools([call("a", "t")], run, options))[0].toolResult;
export const textFor = async (output, options?) => said(await answerOf(() => output, options));
export const errorFor = async (thrown, options?) => {
  const answer = await answerOf(() => Promise.reject(thrown), options);
  expect(answer.status).toBe("error");
  return said(answer);
};
