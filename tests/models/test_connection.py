import pytest

from memorybot.config import Limits
from memorybot.errors import ProviderError
from memorybot.models.connection import connect
from memorybot.models.endpoints import Endpoint


@pytest.mark.parametrize(("name", "value"), [("all_proxy", "odd://ann:secret@proxy"), ("SSL_CERT_FILE", "missing.pem")])
def test_unusable_proxy_or_certificate_settings_are_named(monkeypatch, name, value):
    for exemption in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(exemption, raising=False)
    monkeypatch.setenv(name, value)
    with pytest.raises(ProviderError, match="proxy or certificate settings") as raised:
        connect(Endpoint("openai", "https://far.test/v1", "key", Limits()), print)
    assert "secret" not in str(raised.value)
