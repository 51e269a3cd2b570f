"""Hand-written pieces of request bodies."""

import base64

from weft_codec import Finding

OLD = {"anthropic-version": "2023-06-01"}
NEW = {"anthropic-version": "2026-10-21"}
BEDROCK = {"model": None, "anthropic_version": "bedrock-2023-05-31"}
VERTEX = {"model": None, "anthropic_version": "vertex-2023-10-16"}
UNKNOWN_MODEL = "a-gateway-model"

MARKER = {"type": "ephemeral"}
FIVE_MINUTES = {"type": "ephemeral", "ttl": "5m"}
ONE_HOUR = {"type": "ephemeral", "ttl": "1h"}
BUDGET = {"type": "enabled", "budget_tokens": 1024}
ADAPTIVE = {"type": "adaptive"}
DISABLED = {"type": "disabled"}
STRING = {"type": "string"}
CLOSED = {"type": "object", "additionalProperties": False}
FORMAT = {"type": "json_schema", "schema": CLOSED}
WEB_SEARCH = {"type": "web_search_20250305", "name": "web_search"}
FROM_CODE = {"type": "code_execution_20250825", "tool_id": "srvtoolu_s"}
MCP_SERVER = {"type": "url", "url": "https://example.com/mcp", "name": "files"}

PNG = b"\x89PNG\r\n\x1a\n\0\0\0\0"
PDF = b"%PDF-1.7\n"


def error(rule, path, detail):
    return Finding(rule, "error", path, detail)


def warning(rule, path, detail):
    return Finding(rule, "warning", path, detail)


def body(*messages, **keys):
    """A request that is valid unless the arguments make it otherwise. A key given as None is left out."""
    keys = {"model": "claude-sonnet-4-6", "max_tokens": 4096, "messages": list(messages) or [user("Hi")], **keys}
    return {key: value for key, value in keys.items() if value is not None}


def text(words, **fields):
    return {"type": "text", "text": words, **fields}


def _message(role, blocks, fields):
    return {"role": role, "content": [text(block) if isinstance(block, str) else block for block in blocks], **fields}


def user(*blocks, **fields):
    return _message("user", blocks, fields)


def assistant(*blocks, **fields):
    return _message("assistant", blocks, fields)


def system(*blocks, **fields):
    return _message("system", blocks, fields)


def thinking(**fields):
    return {"type": "thinking", "thinking": "Hm.", "signature": "sig", **fields}


def redacted(**fields):
    return {"type": "redacted_thinking", "data": "secret", **fields}


def call(id="a", **fields):
    return {"type": "tool_use", "id": id, "name": "echo", "input": {}, **fields}


def result(id="a", content="Done", **fields):
    return {"type": "tool_result", "tool_use_id": id, "content": content, **fields}


def server_call(id="srvtoolu_s", **fields):
    return {"type": "server_tool_use", "id": id, "name": "web_search", "input": {}, **fields}


def server_result(id="srvtoolu_s", **fields):
    return {"type": "web_search_tool_result", "tool_use_id": id, "content": [], **fields}


def tool(name="echo", **fields):
    return {"name": name, "input_schema": {"type": "object"}, **fields}


def inline(media_type, data):
    return {"type": "base64", "media_type": media_type, "data": base64.b64encode(data).decode()}


def plain_text(data):
    return {"type": "text", "media_type": "text/plain", "data": data}


def by_url(url="https://example.com/file"):
    return {"type": "url", "url": url}


def image(source=None, **fields):
    return {"type": "image", "source": source or inline("image/png", PNG), **fields}


def document(source=None, **fields):
    return {"type": "document", "source": source or inline("application/pdf", PDF), **fields}


def search_result(**fields):
    return {"type": "search_result", "source": "wiki", "title": "Weft", "content": [text("A thread.")], **fields}


def answered(*content, **fields):
    """The messages of one call whose result holds these blocks. The result is `messages[2].content[0]`."""
    return user("Hi"), assistant(call()), user(result("a", list(content), **fields))


def nested(depth):
    value = []
    for _ in range(depth - 1):
        value = [value]
    return value
