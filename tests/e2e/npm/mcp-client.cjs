// node mcp-client.cjs .mcp.json [TOOL ARGUMENTS]...: starts the file's first server as an agent would, and prints
// what each call returns. The SDK reports any line on the server's stdout that is not the protocol's.
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");

async function main([file, ...calls]) {
  const [server] = Object.values(JSON.parse(require("fs").readFileSync(file)).mcpServers);
  const client = new Client({ name: "test", version: "1" });

  client.onerror = (error) => console.log("not the protocol:", error.message);
  await client.connect(new StdioClientTransport(server), { timeout: 120000 });
  while (calls.length) {
    const result = await client.callTool({ name: calls.shift(), arguments: JSON.parse(calls.shift()) });
    console.log(result.isError ? "refused" : result.content[0].text.trim());
  }
  await client.close();
}

main(process.argv.slice(2));
