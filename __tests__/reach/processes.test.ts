import { startDynamo } from "../support/dynamo.js";
import { testWithTwoProcesses } from "./two-processes.js";

describe("on DynamoDB", () => testWithTwoProcesses(test, startDynamo));
