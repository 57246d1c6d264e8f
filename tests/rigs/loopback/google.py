"""An invented Google service account, whose tokens come from the stand-in."""

import json
from functools import cache

TOKEN = {"access_token": "ya29.loopback-0123456789", "expires_in": 3600, "token_type": "Bearer"}


@cache
def service_account(url):
    from cryptography.hazmat.primitives.asymmetric import rsa
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    return json.dumps(
        {
            "type": "service_account",
            "project_id": "stand-in",
            "client_email": "tests@stand-in.invalid",
            "private_key": key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode(),
            "token_uri": f"{url}/token",
        }
    )
