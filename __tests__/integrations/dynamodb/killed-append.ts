// Appends an entry of four parts, and kills its own process before the given put.
import { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import { dynamoStore } from "converse-tools/dynamodb";

const [endpoint, fatalPut] = process.argv.slice(2);
const client = new DynamoDBClient({ endpoint });
let puts = 0;
client.middlewareStack.add((next, { commandName }) => (args) => {
  if (commandName === "PutItemCommand" && ++puts === Number(fatalPut)) process.kill(process.pid, "SIGKILL");
  return next(args);
});

void dynamoStore({ client, tableName: "conversations" }).append("c", 1, {
  version: 1,
  text: "x".repeat(1_500_000),
});
