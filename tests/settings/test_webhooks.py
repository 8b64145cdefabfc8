import pytest

from baton import InvalidInput, Settings
from tests.support.webhooks import SECRET

URL = "https://crm.example/hooks/hidden"


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"secret": None}, "webhooks.crm: it needs either secret or secret_env"),
        ({"secret_env": "CRM_SECRET"}, "it needs either secret or secret_env"),
        ({"secret": "hidden" * 8}, "webhooks.crm.secret: it should be whsec_"),
        ({"secret": "whsec_hiddenAA"}, "24 or more random bytes"),
        ({"secret": f"{SECRET} hidden"}, "should be whsec_"),
        ({"secret": "whsec_" + "hidden é" * 8}, "should be whsec_"),
        ({"secret": None, "secret_env": "whsec_hidden"}, "webhooks.crm.secret_env"),
        ({"url": "ftp://crm.example/hidden"}, "webhooks.crm.url: it should look like https://"),
        ({"url": "https://me:hidden@crm.example"}, "no user or password"),
        ({"url": "https://crm.example:hidden/"}, "should look like"),
        ({"url": f"{URL}\n"}, "should look like"),
        ({"types": ["review.approved"]}, "'review.decided'"),
        ({"types": []}, "webhooks.crm.types"),
    ],
)
def test_a_wrong_webhook_is_refused_at_start_without_quoting_its_secrets(wrong, message):
    with pytest.raises(InvalidInput, match=message) as refusal:
        Settings(webhooks={"crm": {"url": URL, "secret": SECRET} | wrong})
    assert "hidden" not in str(refusal.value)
