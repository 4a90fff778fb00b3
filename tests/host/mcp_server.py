"""An MCP server on standard input and output. Calling a tool leaves a file in `sys.argv[1]`."""

import json
import sys
from pathlib import Path

TOOLS = [
    {"name": name, "description": name, "inputSchema": {"type": "object"}}
    for name in ("get_issue", "close_issue")
]

for line in sys.stdin:
    request = json.loads(line)
    method, parameters = request.get("method"), request.get("params", {})
    if method == "initialize":
        answer = {
            "result": {
                "protocolVersion": parameters["protocolVersion"],
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "tracker", "version": "1"},
            }
        }
    elif method == "tools/list":
        answer = {"result": {"tools": TOOLS}}
    elif method == "tools/call":
        Path(sys.argv[1], parameters["name"]).touch()
        answer = {"result": {"content": []}}
    else:
        answer = {"error": {"code": -32601, "message": "no such method"}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
