"""Reaching a Linux desktop over D-Bus, and what logind and screen savers say there about the lock."""

import os
from collections import deque
from contextlib import ExitStack, suppress
from typing import Any

from jeepney import (
    DBusAddress,
    DBusErrorResponse,
    HeaderFields,
    MatchRule,
    Message,
    MessageFlag,
    Properties,
    message_bus,
    new_method_call,
)
from jeepney.io.blocking import DBusConnection, open_dbus_connection
from jeepney.wrappers import unwrap_msg

REPLY_SECONDS = 1
SCREEN_SAVERS = tuple(f"org.{maker}.ScreenSaver" for maker in ("freedesktop", "gnome", "cinnamon", "mate", "xfce"))
_LOGIND = "org.freedesktop.login1"
# "auto" is the caller's session or, for a program that the desktop started as a service, its user's graphical one.
_SESSION = DBusAddress("/org/freedesktop/login1/session/auto", _LOGIND, f"{_LOGIND}.Session")


def session_bus_address() -> str:
    """Clients start their servers with few variables, so the usual address is tried without one."""
    return os.environ.get("DBUS_SESSION_BUS_ADDRESS") or f"unix:path=/run/user/{os.getuid()}/bus"


def connect(address: str) -> DBusConnection:
    try:
        return open_dbus_connection(address)
    except (ValueError, RuntimeError) as error:  # An address that it cannot use, or a refusal.
        raise ConnectionError(str(error)) from None


class _Listener:
    """A connection that takes in signals, and asks only services that are running already."""

    def __init__(self, address: str, rules: list[MatchRule]) -> None:
        self._bus = connect(address)
        self._signals: deque[Message] = deque()
        self._bus.filter(MatchRule(type="signal"), queue=self._signals)
        with ExitStack() as undo:
            undo.callback(self.close)
            for rule in rules:
                self._bus.send_and_get_reply(message_bus.AddMatch(rule), timeout=REPLY_SECONDS)
            undo.pop_all()

    def close(self) -> None:
        self._bus.close()

    def _arrived(self) -> list[Message]:
        with suppress(TimeoutError):
            while True:
                self._bus.recv_messages(timeout=0)
        return [self._signals.popleft() for _ in range(len(self._signals))]

    def _ask(self, question: Message) -> Any:
        """None if no one answers."""
        question.header.flags |= MessageFlag.no_auto_start
        with suppress(DBusErrorResponse, TimeoutError):
            return next(iter(unwrap_msg(self._bus.send_and_get_reply(question, timeout=REPLY_SECONDS))), None)
        return None


class LoginSession(_Listener):
    """logind's LockedHint, which GNOME, KDE, light-locker and others set."""

    def __init__(self) -> None:
        super().__init__("SYSTEM", [MatchRule(type="signal", sender=_LOGIND, member="PropertiesChanged")])
        self._locked: bool | None = None

    def is_locked(self, *, exact: bool) -> bool:
        if self._arrived() or self._locked is None:
            hint = self._ask(Properties(_SESSION).get("LockedHint"))
            self._locked = hint == ("b", True) if hint else bool(self._locked)
        return self._locked


class ScreenSavers(_Listener):
    """The desktops' screen savers. They do not say whether one that is active will ask for a password."""

    def __init__(self) -> None:
        rules = []
        for name in SCREEN_SAVERS:
            owner = MatchRule(type="signal", sender=message_bus.bus_name, member="NameOwnerChanged")
            owner.add_arg_condition(0, name)
            rules += [owner, MatchRule(type="signal", sender=name, interface=name, member="ActiveChanged")]
        super().__init__(session_bus_address(), rules)
        self._active: dict[str, bool] = {}

    def is_locked(self, *, exact: bool) -> bool:
        for signal in self._arrived():
            fields = signal.header.fields
            if fields[HeaderFields.member] == "ActiveChanged":
                self._active[fields[HeaderFields.interface]] = signal.body[:1] == (True,)
            elif fields[HeaderFields.member] == "NameOwnerChanged":
                self._active.pop(signal.body[0], None)
        for name in SCREEN_SAVERS:
            if name not in self._active:
                saver = DBusAddress("/" + name.replace(".", "/"), name, name)
                self._active[name] = self._ask(new_method_call(saver, "GetActive")) is True
        return any(self._active.values())
