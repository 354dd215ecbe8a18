"""Nothing here was measured on AWS or NetSuite. docs/internals/benchmarks.md repeats the figures."""

SECONDS = {
    "refusal": 0.1,
    "table read": 0.005,
    "table write": 0.01,
    "queue send": 0.015,
    "queue delivery": 0.05,
    "blob get": 0.03,
    "blob put": 0.06,
    "blob copy": 0.15,
    "blob list": 0.05,
    "blob delete": 0.2,
    "bus call": 0.03,
    "secret read": 0.03,
    "catalog call": 0.1,
    "cold start": 1.5,
    "invocation": 0.005,
    # For 20 columns, on the 0.58 of a core that comes with 1,024 MB. Only shaping can overlap the next request.
    "parsing a row": 10e-6,
    "shaping a row": 55e-6,
    # The case `table-rivals` rewrites about 3 MB of Parquet in a second.
    "merging a byte": 0.33e-6,
}
# Each call takes up to this share more or less, so that workers do not march in step.
JITTER = 0.2

# List prices in us-east-1, on arm64, with no free tier.
DOLLARS = {
    "Lambda": {"gigabyte-seconds": 0.0000133334, "invocations": 0.20e-6},
    "DynamoDB": {"write units": 0.625e-6, "read units": 0.125e-6},
    "S3": {"blob writes": 0.005e-3, "blob reads": 0.0004e-3},
    "SQS": {"queue requests": 0.40e-6},
    "EventBridge": {"events": 1e-6},
    "API Gateway": {"posts": 1e-6},
    "logs": {"log bytes": 0.50e-9},
}
# Lambda's own lines for an invocation, and API Gateway's for a post.
INVOCATION_LOG_BYTES = 350
POST_LOG_BYTES = 120
