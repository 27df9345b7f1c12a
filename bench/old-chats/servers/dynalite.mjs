// DynamoDB's stand-in, in memory and in a process of its own.
import dynalite from "dynalite";

process.on("disconnect", () => process.exit());

const server = dynalite({ createTableMs: 0 });
// A connection must not close because its client was busy for a few seconds.
server.keepAliveTimeout = 120_000;
server.listen(0, "127.0.0.1", () => process.send(`http://127.0.0.1:${server.address().port}`));
