import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from recalld_core.redaction import redact

BODY = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7"
# Put together here, so that no scanner takes this file for a leak.
BEGIN, END = (f"-----{word} RSA PRIVATE" + " KEY-----" for word in ("BEGIN", "END"))
SECRETS = [
    ("github_token", "ghp_" + "a1B2" * 9),
    ("github_token", "github_pat_" + "a1_B" * 20),
    ("anthropic_key", "sk-ant-" + "api03-" + "x_Y-" * 20),
    ("openai_key", "sk-proj-" + "aB3" * 20),
    ("aws_access_key", "AKIA" + "A2" * 8),
    ("slack_token", "xoxb-" + "12345-" * 3 + "abc"),
    ("stripe_key", "sk_live_" + "a1" * 12),
    ("jwt", ".".join(["eyJ" + "a" * 20, "eyJ" + "b" * 20, "c" * 43])),
    ("private_key", f"{BEGIN}\r\n{BODY}\r\n{BODY[:9]}=\r\n{END}"),
    ("private_key", f"{BEGIN}\\n{BODY}\\n{END}"),
    ("private_key", f"{BEGIN}\nProc-Type: 4,ENCRYPTED\n\n{BODY}\n{END}"),
    ("private_key", f"{BEGIN}\n{BODY}\n{BODY}"),
]


@pytest.mark.parametrize(("kind", "secret"), SECRETS)
def test_a_credential_is_masked_and_its_surroundings_are_kept(kind, secret):
    assert redact(f"Clé: {secret} was leaked.") == (f"Clé: [redacted {kind}] was leaked.", [kind])


@pytest.mark.parametrize("lead", [r"ok\n", r"\t", "\x1b[1;32m", r"\u001b[m", "token%3D", "密钥"])
def test_a_credential_is_masked_after_an_escape_in_a_log(lead):
    kind, secret = SECRETS[0]
    assert redact(lead + secret) == (f"{lead}[redacted {kind}]", [kind])


@pytest.mark.parametrize("user", ["app", "", "me@example.com", r"CORP\josé", "${USER}", "C##APP", "nguyễn", "管理员"])
def test_only_the_password_of_a_url_is_masked(user):
    passwords = ["s3cret", "p@ss:w0rd", "1234", "2024#Winter", "2024?!", "p|ä<s", "7[kQ", "42(A)x", "2024été", "a！b"]
    for password, host in itertools.product(passwords, ["db:6379", "数据库.example", "${DB_HOST}", "[::1]", ""]):
        assert redact(f"redis://{user}:{password}@{host}/0")[0] == f"redis://{user}:[redacted url_password]@{host}/0"


@pytest.mark.parametrize(
    "text", ["http://ci:8080?token={}&mail=a@b.example", "|http://ci:8080|{}|a@b.example|", "https://{}:@example.com"]
)
def test_a_token_is_masked_in_and_after_a_url(text):
    kind, secret = SECRETS[0]
    assert redact(text.format(secret)) == (text.format(f"[redacted {kind}]"), [kind])


@pytest.mark.parametrize(
    "text",
    [
        "Fixed in 3f786850e387550fdab836ed7e6dc881de23001b.",
        "Request 123e4567-e89b-12d3-a456-426614174000 failed.",
        "Use sk-learn-compatible-estimators-everywhere and task-0123456789abcdef0123456789abcdef.",
        "ssh://git@example.com:22/repo and https://example.com:8443/a@b",
        "http://localhost:3000?email=a@example.com",
        "服务地址是http://localhost:3000。启动之前请先迁移。有问题请联系ops@example.com。",
        "http://localhost:3000の担当はops@example.comです",
        "见http://example.com，联系人:ops@example.com",
        "[http://localhost:3000](mailto:ops@example.com)",
        "<td>http://db:5432<br>ops@example.com</td>",
        "|http://localhost:3000|ops@example.com| |http://example.com|mailto:ops@example.com|",
        r"http://db:5432\nops@example.com",
        "http://localhost:3000?filter[email]=a@example.com and http://localhost:8080#ops@example.com",
        "postgres://db:5432?user=a@example.com",
        "git+ssh://git@example.com:repo.git@v1.2 and docker://node:20@sha256:0a1b",
        "postgres://app:${DB_PASSWORD}@db and postgres://app:<password>@db",
        f"A key starts with {BEGIN} and ends with {END}.",
    ],
)
def test_ordinary_text_is_never_touched(text):
    assert redact(text) == (text, [])


@given(st.lists(st.text(max_size=20) | st.sampled_from([secret for _, secret in SECRETS] + ["x://a:b@c"])))
def test_masking_twice_changes_nothing_more(pieces):
    masked, _ = redact(" ".join(pieces))

    assert redact(masked) == (masked, [])
