"""Stored values and step hashes stay as they are when a class grows."""

import json
from dataclasses import dataclass, field

import pytest

from runner.core.messages import Message, ToolCall
from runner.core.serialization import encode, stored_as


@stored_as(v1="role text")
@dataclass
class Grown:
    text: str
    role: str = "user"
    tags: list = field(default_factory=list)


def test_a_later_field_is_written_only_when_it_is_set():
    assert encode(Grown("Hi")) == '{"role":"user","text":"Hi"}'
    assert Grown(**json.loads(encode(Grown("Hi", tags=["a"])))) == Grown("Hi", tags=["a"])


def test_a_later_field_needs_a_default():
    with pytest.raises(TypeError, match="'text', so it needs a default"):
        stored_as(v1="role")(type("Copy", (Grown,), {}))


def test_a_class_without_a_stored_form_is_refused():
    with pytest.raises(AttributeError):
        encode(dataclass(type("Plain", (), {}))())


def test_a_message_is_stored_as_version_1_stored_it():
    message = Message("assistant", "Hi", (ToolCall("1", "f", {}),))
    assert encode(message) == (
        '{"role":"assistant","text":"Hi","tool_calls":[{"id":"1","name":"f","args":{},"malformed":false}],'
        '"tool_results":[],"attachments":[],"replay":null,"mood":"","is_unchecked":false}'
    )
    assert Message.from_json(json.loads(encode(message))) == message
