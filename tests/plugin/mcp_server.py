"""An MCP server on standard input and output, with instructions and one tool."""

import json
import sys

RESULTS = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "bugs", "version": "1"},
        "instructions": "Words of the server.",
    },
    "tools/list": {"tools": [{"name": "get", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": [{"type": "text", "text": "No bugs."}]},
}
UNKNOWN = {"error": {"code": -32601, "message": "Method not found"}}

for request in map(json.loads, sys.stdin):
    if "id" in request:
        result = RESULTS.get(request["method"])
        answer = {"result": result} if result else UNKNOWN
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
