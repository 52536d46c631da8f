"""An OAuth issuer on this machine, at which one user is already signed in."""

import secrets
import time

import jwt
from cryptography.hazmat.primitives.asymmetric import ec
from mcp.server.auth.provider import AuthorizationCode, construct_redirect_uri
from mcp.server.auth.routes import create_auth_routes
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions
from mcp.shared.auth import OAuthToken
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route


class Issuer:
    """The `mcp` package's handlers check PKCE and the redirect. A token's audience is the `resource` asked for."""

    def __init__(self, port):
        self.url = f"http://127.0.0.1:{port}"
        self.settings = {"issuer": self.url, "jwks_url": f"{self.url}/keys"}
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._clients, self._codes = {}, {}
        keys = {"keys": [jwt.algorithms.ECAlgorithm.to_jwk(self._key.public_key(), as_dict=True) | {"kid": "k1"}]}
        url = AuthSettings(issuer_url=self.url, resource_server_url=None).issuer_url  # It gains no slash this way.
        routes = create_auth_routes(self, url, client_registration_options=ClientRegistrationOptions(enabled=True))
        self.app = Starlette(routes=[*routes, Route("/keys", lambda request: JSONResponse(keys))])

    def token(self, audience, sub="ada"):
        claims = {"iss": self.url, "sub": sub, "aud": audience, "exp": time.time() + 300}
        return jwt.encode(claims, self._key, "ES256", {"kid": "k1"})

    async def register_client(self, client):
        self._clients[client.client_id] = client

    async def get_client(self, id):
        return self._clients.get(id)

    async def authorize(self, client, params):
        code, self.scopes = secrets.token_hex(20), params.scopes
        fields = params.model_dump(exclude={"state"}) | {"scopes": params.scopes or []}
        self._codes[code] = AuthorizationCode(
            code=code, client_id=client.client_id, expires_at=time.time() + 60, **fields
        )
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client, code):
        return self._codes.pop(code, None)

    async def exchange_authorization_code(self, client, code):
        return OAuthToken(access_token=self.token(code.resource), expires_in=300)
