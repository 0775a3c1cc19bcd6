"""Made-up credentials, assembled at run time, each in a line as a screen would show it; and lines that have none."""

import random
import string
import uuid

BASE62 = string.ascii_letters + string.digits
BASE64, URL_SAFE, HEX = BASE62 + "+/", BASE62 + "_-", "0123456789abcdef"


def drawn(chance, letters, length):
    return "".join(chance.choices(letters, k=length))


def card(chance):
    digits = "4" + drawn(chance, string.digits, 14)
    doubled = "".join(str(int(digit) * (2 - place % 2)) for place, digit in enumerate(digits))
    return digits + str(-sum(map(int, doubled)) % 10)


def secret_lines(seed):
    """Pairs of a line and the part of it that is secret."""
    chance = random.Random(seed)

    def of(letters, length):
        return drawn(chance, letters, length)

    def password():
        return chance.choice(["Tulip", "walrus", "Maple!"]) + of(string.digits, 2) + of(string.ascii_lowercase, 3)

    number = card(chance)
    forms = [
        ("export GH_TOKEN=ghp_{}", of(BASE62, 36)),
        ("using github_pat_{}", f"{of(BASE62, 22)}_{of(BASE62, 59)}"),
        ("glpat-{}", of(BASE62, 20)),
        ("found AKIA{} in the log", of(string.ascii_uppercase + "234567", 16)),
        ("aws_secret_access_key = {}", of(BASE64, 40)),
        ("sk-proj-{}", of(URL_SAFE, 64)),
        ("key sk-ant-api03-{}", of(URL_SAFE, 70)),
        ("sk-{}", of(HEX, 32)),
        ("stripe.api_key = 'sk_live_{}'", of(BASE62, 24)),
        ("xoxb-{}", f"{of(string.digits, 12)}-{of(string.digits, 13)}-{of(BASE62, 24)}"),
        ("https://maps.example.com/api?key=AIza{}&zoom=3", of(URL_SAFE, 35)),
        ("Logged in with hf_{}", of(string.ascii_letters, 34)),
        ("mailchimp {}-us14", of(HEX, 32)),
        ("eyJ{}", f"{of(BASE62, 17)}.eyJ{of(URL_SAFE, 24)}.{of(URL_SAFE, 43)}"),
        ('curl -H "Authorization: Bearer {}" localhost', of(HEX, 40)),
        ('"client_secret": "{}",', of(HEX, 32)),
        ("HEROKU_API_KEY={}", str(uuid.UUID(int=chance.getrandbits(128)))),
        ("{}", of(BASE64, 64)),
        ("password: {}", password()),
        ("Passphrase: {}", "purple horse lantern staple"),
        ("DB_PASSWORD={}", password()),
        ("password = '{}'", "swordfish"),
        ("login --password {} --verbose", password()),
        ("The password is {}.", password()),
        ("mysql -u root -p{} shop", password()),
        ("curl -u admin:{} localhost", password()),
        ("postgres://admin:{}@db.example.com:5432/shop", password()),
        ("Server=db;User Id=sa;Password={};Encrypt=true", password()),
        ("Paid with {} today", " ".join(number[start : start + 4] for start in range(0, 16, 4))),
        ("card={}", card(chance)),
    ]
    return [(form.replace("{}", secret), secret) for form, secret in forms]


def harmless_lines(seed):
    chance = random.Random(seed)
    return [
        f"commit {drawn(chance, HEX, 40)} (HEAD -> main)",
        f"Digest: sha256:{drawn(chance, HEX, 64)}",
        f'"integrity": "sha512-{drawn(chance, BASE64, 86)}=="',
        f"key fingerprint is SHA256:{drawn(chance, BASE64, 43)}",
        f"request {uuid.UUID(int=chance.getrandbits(128))} failed",
        f"MD5 {drawn(chance, HEX, 32).upper()}",
        "Error 0x80070005: ERR_CONNECTION_REFUSED (code E4127)",
        "password = getpass()",
        'password = os.environ["DB_PASSWORD"]',
        "def login(user: str, password: str) -> Token:",
        "connect(user=user, password=password)",
        "const token = await fetchAccessToken(clientId);",
        "export GH_TOKEN=$GITHUB_TOKEN",
        "token: ${{ secrets.NPM_TOKEN }}",
        "[sudo] password for ada:",
        "Password: ********",
        "Your password is incorrect.",
        "SyntaxError: Unexpected token: '<'",
        "max_tokens: 4096, input_tokens=18234",
        "PWD=/home/ada/projects",
        "--- PASS: TestParseHTTP2Frame (0.01s)",
        "git clone ssh://git@example.com:22/ada/shop.git",
        "open http://localhost:8080/users/@ada",
        "docker run -p 8080:80 nginx",
        "/usr/lib/x86_64-linux-gnu/libQt5X11Extras.so.5",
        "AbstractSingletonProxyFactoryBean.getOAuth2ClientId",
        "Order 4111 1111 1111 1112 at 1767225600123456",
    ]


def leaks(secret, text, length=6):
    """Whether any stretch of the secret is in the text, however it is spaced or cased."""
    secret, text = ("".join(filter(str.isalnum, one)).lower() for one in (secret, text))
    return any(secret[start : start + length] in text for start in range(max(1, len(secret) - length + 1)))
