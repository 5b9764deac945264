"""The bodies of requests and responses. Nothing here imports torch."""
