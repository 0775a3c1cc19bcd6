"""Data that is recorded in its picture's own packet, so that whatever keeps or removes footage does the same to it."""

import re
from typing import Any, Protocol

import av

_START = b"\0\0\1\x1f"  # An H.264 unit of a type that is left to applications, which decoders skip.
_END = b"\x80"


class FramePayload(Protocol):
    def packed(self, after: Any) -> bytes:
        """As a change to the rider of the frame before; at a keyframe, `after` is None."""


def with_payload(packet: "av.Packet[Any]", packed: bytes) -> "av.Packet[Any]":
    escaped = re.sub(b"\0\0(?=[\0-\3])", b"\0\0\3", packed)  # So that nothing in it reads as the start of a unit.
    ridden = av.Packet(bytes(packet) + _START + escaped + _END)
    ridden.is_keyframe = packet.is_keyframe
    return ridden


def payload_in(packet: bytes) -> bytes:
    return packet.partition(_START)[2].removesuffix(_END).replace(b"\0\0\3", b"\0\0")
