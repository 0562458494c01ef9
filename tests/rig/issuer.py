"""An OpenID Connect issuer on loopback."""

import json
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import jwt
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

AUDIENCE = "https://comity.example"
DISCOVERY = "/realm/.well-known/openid-configuration"


class SigningKey:
    def __init__(self, algorithm="ES256", id=None, bits=2048):
        self.algorithm, self.id = algorithm, id or secrets.token_hex(4)
        if algorithm == "EdDSA":
            self.private = ed25519.Ed25519PrivateKey.generate()
        elif algorithm == "ES256":
            self.private = ec.generate_private_key(ec.SECP256R1())
        else:
            self.private = rsa.generate_private_key(65537, bits)
        as_jwk = jwt.get_algorithm_by_name(algorithm).to_jwk
        self.jwk = as_jwk(self.private.public_key(), as_dict=True) | {"kid": self.id}


class Issuer(ThreadingHTTPServer):
    """Use it with `with`. It signs with the last of its `keys`."""

    def __init__(self, *keys):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/realm"
        self.keys, self.fetches, self.status = list(keys or [SigningKey()]), 0, 200
        self.discovery = {"issuer": self.url, "jwks_uri": f"{self.url}/keys"}
        self.settings = {"oidc_issuer": self.url, "oidc_audience": AUDIENCE}
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def claims(self, *roles, **claims):
        """Each role gets its `comity.`, and a claim that is None is left out."""
        usual = {"iss": self.url, "aud": AUDIENCE, "sub": secrets.token_hex(4)}
        usual |= {"exp": time.time() + 600, "roles": [f"comity.{role}" for role in roles]}
        return {name: value for name, value in (usual | claims).items() if value is not None}

    def jwt(self, *roles, key=None, **claims):
        key = key or self.keys[-1]
        payload = json.dumps(self.claims(*roles, **claims)).encode()
        return jwt.PyJWS().encode(payload, key.private, key.algorithm, key.id and {"kid": key.id})


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        issuer = self.server
        issuer.fetches += self.path == DISCOVERY
        documents = {
            DISCOVERY: issuer.discovery,
            "/realm/keys": {"keys": [k.jwk for k in issuer.keys]},
        }
        self.send_response(issuer.status)
        self.end_headers()
        self.wfile.write(json.dumps(documents[self.path]).encode())

    def log_message(self, *_):
        pass
