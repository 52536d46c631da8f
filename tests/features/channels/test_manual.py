"""The examples in docs/channels.md work as they are printed."""

import yaml

from tests.features.states.shop import shop
from tests.manual import example, examples

MANUAL = "docs/channels.md"


def test_the_definitions_publish_and_the_signing_code_is_accepted(open_line, webhook):
    objects = [each for each in shop() if each["kind"] in ("object_type", "action")]
    hub = open_line(webhook, "order_bot", [*objects, *map(yaml.safe_load, examples(MANUAL, "yaml"))])
    exec(example(MANUAL, "python"), defined := {})
    defined["send"](f"{hub.url}/channels/hook", webhook.KEY, {"sender": "ana", "name": "Ana", "text": "Héllo"})
    assert webhook.heard(1, "ana") == ["Re: Héllo"]
