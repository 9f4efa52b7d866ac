// @ts-check
// mockttp answering from a map, which is much quicker than one rule for each URL.
// Usage: node mockttp.cjs ANSWERS.json PORT
"use strict";

const fs = require("node:fs");
const mockttp = require("mockttp");

/**
 * @param {string} file A JSON array of [path, body] pairs.
 * @param {number} port
 * @returns {Promise<void>}
 */
async function serve(file, port) {
  /** @type {Map<string, string>} */
  const answers = new Map(JSON.parse(fs.readFileSync(file, "utf8")));
  const https = await mockttp.generateCACertificate();
  fs.writeFileSync("ca.pem", https.cert);
  const server = mockttp.getLocal({ https, recordTraffic: false });
  await server.forAnyRequest().thenCallback((request) => {
    const body = answers.get(request.path) ?? "";
    const headers = {
      "content-type": "application/json",
      "content-length": `${Buffer.byteLength(body)}`,
    };
    return { statusCode: body ? 200 : 400, headers, body };
  });
  await server.start(port);
}

serve(process.argv[2] ?? "", Number(process.argv[3]));
