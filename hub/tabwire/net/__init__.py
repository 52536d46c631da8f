"""The client for outbound HTTP, with time and size limits and, by default, protection against SSRF."""

from tabwire.net.addresses import Policy, Resolver, is_public
from tabwire.net.client import Http, Reply, RequestFailed

__all__ = ["Http", "Policy", "Reply", "RequestFailed", "Resolver", "is_public"]
