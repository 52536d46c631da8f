"""Each recipe in docs/sign-in.md takes a token of its provider's shape, and refuses that provider's other tokens."""

import json
import time
import tomllib
from functools import cache

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from tabwire import net
from tabwire.app.settings import Settings
from tabwire.errors import Invalid, Unauthenticated
from tests.manual import example

DIRECTORY = "11111111-1111-1111-1111-111111111111"
# For each: a word that finds its recipe, its claims, who that is, and changes that make it someone else's token.
PROVIDERS = {
    "auth0": (
        {
            "iss": "https://example.eu.auth0.com/",
            "sub": "auth0|65a1",
            "aud": ["https://app.example.com/tabwire", "https://example.eu.auth0.com/userinfo"],
            "azp": "spaClientId",
            "scope": "openid profile",
            "org_id": "org_acme",
            "permissions": ["staff"],
        },
        ("auth0|65a1", "org_acme"),
        [{"aud": "spaClientId"}, {"org_id": None}],
    ),
    "clerk": (
        {
            "iss": "https://clerk.example.com",
            "sub": "user_2abc",
            "azp": "https://app.example.com",
            "sid": "sess_2abc",
            "fva": [7, -1],
            "v": 2,
            "o": {"id": "org_acme", "rol": "staff", "slg": "acme"},
        },
        ("user_2abc", "org_acme"),
        [{"azp": "https://blog.example.com"}, {"azp": None}, {"o": None}],
    ),
    "supabase": (
        {
            "iss": "https://example.supabase.co/auth/v1",
            "sub": "123e4567-e89b-12d3-a456-426614174000",
            "aud": "authenticated",
            "role": "authenticated",
            "aal": "aal1",
            "email": "user@example.com",
            "is_anonymous": False,
            "app_metadata": {"provider": "email", "tenant": "acme", "roles": ["staff"]},
            "user_metadata": {"tenant": "other", "roles": ["tabwire:admin"]},
        },
        ("user@example.com", "acme"),
        [{"is_anonymous": True}, {"is_anonymous": 0}, {"aud": "anon"}],
    ),
    "realms": (
        {
            "iss": "https://id.example.com/realms/shop",
            "sub": "f3a1",
            "aud": "account",
            "typ": "Bearer",
            "azp": "shop-web",
            "name": "Shop User",
            "realm_access": {"roles": ["staff"]},
            "resource_access": {"account": {"roles": ["view-profile"]}},
        },
        ("Shop User", ""),
        [{"azp": "wiki"}, {"typ": "ID"}],
    ),
    "microsoftonline": (
        {
            "iss": f"https://login.microsoftonline.com/{DIRECTORY}/v2.0",
            "sub": "AAAAAAAAAAAAAAAAAAAAAIkzqFVrSaSaFHy782bbtaQ",
            "aud": "22222222-2222-2222-2222-222222222222",
            "tid": DIRECTORY,
            "ver": "2.0",
            "scp": "Files.Read access_as_user",
            "name": "Office User",
            "roles": ["staff"],
        },
        ("Office User", ""),
        [{"scp": None}, {"aud": "00000003-0000-0000-c000-000000000000"}],
    ),
    "securetoken": (
        {
            "iss": "https://securetoken.google.com/example-project",
            "sub": "kX9",
            "aud": "example-project",
            "user_id": "kX9",
            "name": "App User",
            "roles": ["staff"],
            "firebase": {"identities": {}, "sign_in_provider": "google.com"},
        },
        ("App User", ""),
        [{"aud": "other-project"}, {"firebase": {"sign_in_provider": "anonymous"}}],
    ),
    "cognito": (
        {
            "iss": "https://cognito-idp.eu-west-1.amazonaws.com/eu-west-1_Example",
            "sub": "aaaaaaaa-bbbb-cccc-dddd-eeeeeeeeeeee",
            "client_id": "exampleclientid",
            "token_use": "access",
            "scope": "openid",
            "username": "shopper",
            "cognito:groups": ["staff"],
        },
        ("shopper", ""),
        [{"client_id": "otherclient"}, {"token_use": "id"}],
    ),
}


@cache
def key_for(algorithm):
    return rsa.generate_private_key(65537, 2048) if algorithm == "RS256" else ec.generate_private_key(ec.SECP256R1())


@pytest.mark.parametrize("name", PROVIDERS)
def test_a_recipe(name, start_hub):
    claims, who, changes = PROVIDERS[name]
    algorithm = "ES256" if name == "supabase" else "RS256"
    key = key_for(algorithm)
    listed = jwt.get_algorithm_by_name(algorithm).to_jwk(key.public_key(), as_dict=True) | {"kid": "k", "use": "sig"}

    async def keys(method, url, **options):
        return net.Reply(url, 200, {}, json.dumps({"keys": [listed]}).encode())

    settings = tomllib.loads(example("docs/sign-in.md", "toml", name))["jwt"]
    hub = start_hub(jwt=settings if settings["audience"] else settings | {"mcp_require": {}})
    hub.inner.feature(net.Http).request = keys

    def signed(changed):
        whole = {claim: value for claim, value in (claims | changed).items() if value is not None}
        return jwt.encode(whole | {"iat": int(time.time()), "exp": int(time.time()) + 60}, key, algorithm, {"kid": "k"})

    def refused_at_mcp(changed):
        return hub.client(signed(changed)).post(f"{hub.url}/mcp", json={}).status_code == 401

    def identify(changed):
        token = signed(changed)
        return hub.run(lambda inner: inner.credentials.identify(token, inner.origins.admit("", None, forwarded=False)))

    person = identify({})
    assert (person.name, person.tenant, person.roles) == (*who, ["staff"])
    for changed in [*changes, {"iss": "https://other.example"}]:
        with pytest.raises(Unauthenticated):
            identify(changed)
        assert refused_at_mcp(changed)

    mcp_client = {"aud": f"{hub.url}/mcp", "azp": "an-mcp-client", "client_id": "an-mcp-client"}
    assert not refused_at_mcp(mcp_client)
    assert refused_at_mcp(mcp_client | {"aud": "https://other.example/mcp"})
    with pytest.raises(Unauthenticated, match="only there"):
        identify(mcp_client)


@pytest.mark.parametrize("settings", [{}, {"issuer": "https://a.example"}, {"require": {"azp": "web"}}])
def test_without_an_audience_the_issuer_and_another_claim_must_tie_a_token_to_the_hub(settings):
    with pytest.raises(Invalid, match="issuer and require"):
        Settings.of(jwt={"jwks_url": "https://a.example/keys", "audience": "", **settings})
