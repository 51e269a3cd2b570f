"""The patterns and numbers that a request must keep to."""

import re

# Always with fullmatch: `$` would let a final newline through.
TOOL_ID = re.compile(r"[a-zA-Z0-9_-]+")
TOOL_NAME = re.compile(r"[a-zA-Z0-9_-]{1,128}")
SERVER_ID = re.compile(r"srvtoolu_[a-zA-Z0-9_]+")
PROPERTY_KEY = re.compile(r"[a-zA-Z0-9_.-]{1,64}")

MAX_CALL_NAME = 200
MAX_MESSAGES = 100_000
MAX_MARKERS = 4
LOOKBACK = 20
"""The positions that a cache marker searches, its own included."""
MIN_BUDGET = 1024


MAX_IMAGE_BASE64 = 10 * 1024 * 1024
MAX_BEDROCK_IMAGE_BASE64 = 5 * 1024 * 1024
MAX_MEDIA = 600
MAX_MEDIA_IN_200K = 100
MAX_IMAGE_SIDE = 8000
MANY_IMAGES = 20
SAFE_SIDE_AMONG_MANY = 2000
MAX_TITLE = 500
