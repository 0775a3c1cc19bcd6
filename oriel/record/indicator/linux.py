"""Linux: notifications over D-Bus, and the icon as a StatusNotifierItem or, in the older trays, as an X window."""

import html
import os
import select
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from jeepney import (
    DBusAddress,
    HeaderFields,
    MatchRule,
    Message,
    MessageType,
    message_bus,
    new_error,
    new_method_call,
    new_method_return,
    new_signal,
)

from oriel.base.errors import OrielError
from oriel.capture.dbus import connect, session_bus_address
from oriel.record.indicator.menu import Menu

if TYPE_CHECKING:
    from oriel.record.indicator.xembed import EmbeddedIcon

NOTICE_MS = 15_000
REPLY_SECONDS = 10  # The bus may have to start the notification daemon.
ICON_SIDES = (22, 48)
_NOTIFICATIONS = DBusAddress("/org/freedesktop/Notifications", *["org.freedesktop.Notifications"] * 2)
_WATCHER = DBusAddress("/StatusNotifierWatcher", *["org.kde.StatusNotifierWatcher"] * 2)
_ITEM = DBusAddress("/StatusNotifierItem", interface="org.kde.StatusNotifierItem")
_MENU = DBusAddress("/Menu", interface="com.canonical.dbusmenu")
_MENU_PROPERTIES = {"Version": ("u", 3), "Status": ("s", "normal"), "TextDirection": ("s", "ltr")}
_FIRST_ITEM = 2  # After the root and the title.


class LinuxDesktop:
    """A desktop with either kind of tray, or none yet: a panel may start later, or start again."""

    def __init__(self) -> None:
        self._item: StatusNotifierItem | None = None
        self._embedded: EmbeddedIcon | None = None
        self._begun, self._may_embed = False, bool(os.environ.get("DISPLAY"))

    def notify(self, title: str, text: str) -> None:
        notice: Any = ("Oriel", 0, "media-record", title, html.escape(text, quote=False), [], {}, NOTICE_MS)
        with suppress(OSError), connect(session_bus_address()) as bus:
            call = new_method_call(_NOTIFICATIONS, "Notify", "susssasa{sv}i", notice)
            bus.send_and_get_reply(call, timeout=REPLY_SECONDS)

    def show(self, menu: Menu, seconds: float) -> None:
        if not self._begun:
            self._begun = True
            with suppress(OSError):
                self._item = StatusNotifierItem(menu)
        if self._item:
            self._item.update()
        must_embed = not (self._item and self._item.has_tray)
        if must_embed and self._may_embed:
            self._embed(menu)
        if self._embedded:
            self._embedded.update(wanted=must_embed)
        select.select([each for each in (self._item, self._embedded) if each], [], [], seconds)

    def close(self) -> None:
        """Trays drop the icon of a process that has ended."""

    def _embed(self, menu: Menu) -> None:
        self._may_embed = False
        with suppress(OSError, OrielError):
            from oriel.record.indicator.xembed import EmbeddedIcon

            self._embedded = EmbeddedIcon(menu)


class StatusNotifierItem:
    """The icon and its menu as objects on the session bus, which the tray draws."""

    def __init__(self, menu: Menu) -> None:
        self._menu, self._shown, self._revision = menu, menu.state, 1
        self._items = menu.items()
        """As the tray was last told them, so that a click does what its label said."""
        self._bus = connect(session_bus_address())
        trays = MatchRule(type="signal", sender=message_bus.bus_name, member="NameOwnerChanged")
        trays.add_arg_condition(0, _WATCHER.bus_name)
        self._bus.send(message_bus.AddMatch(trays))
        asking = message_bus.NameHasOwner(_WATCHER.bus_name)
        self._register(self._bus.send_and_get_reply(asking, timeout=REPLY_SECONDS).body[0])

    def fileno(self) -> int:
        return int(self._bus.sock.fileno())

    def update(self) -> None:
        if self._shown != self._menu.state:
            self._shown, self._items, self._revision = self._menu.state, self._menu.items(), self._revision + 1
            for signal in ("NewIcon", "NewTitle", "NewToolTip"):
                self._bus.send(new_signal(_ITEM, signal))
            self._bus.send(new_signal(_MENU, "LayoutUpdated", "ui", (self._revision, 0)))
        with suppress(TimeoutError):
            while True:
                message = self._bus.receive(timeout=0)
                if message.header.message_type == MessageType.method_call:
                    self._bus.send(self._answer(message))
                elif message.header.fields.get(HeaderFields.member) == "NameOwnerChanged":
                    self._register(bool(message.body[2]))

    def _register(self, has_tray: bool) -> None:
        self.has_tray = has_tray
        if has_tray:
            self._bus.send(new_method_call(_WATCHER, "RegisterStatusNotifierItem", "s", (self._bus.unique_name,)))

    def _answer(self, call: Message) -> Message:
        fields, lines = call.header.fields, self._lines()
        match fields[HeaderFields.member], call.body:
            case "GetAll", (interface,):
                return new_method_return(call, "a{sv}", (self._properties(interface),))
            case "Get", (interface, name) if value := self._properties(interface).get(name):
                return new_method_return(call, "v", (value,))
            case "GetLayout", (parent, _, _) if parent in lines:
                children: Any = [("(ia{sv}av)", (line, lines[line], [])) for line in lines if line and not parent]
                return new_method_return(call, "u(ia{sv}av)", (self._revision, (parent, lines[parent], children)))
            case "GetGroupProperties", (wanted, _):
                found = [each for each in lines.items() if not wanted or each[0] in wanted]
                return new_method_return(call, "a(ia{sv})", (found,))
            case "AboutToShow", _:
                return new_method_return(call, "b", (False,))
            case "Event", (line, kind, _, _):
                self._click([(line, kind)])
                return new_method_return(call)
            case "EventGroup", (events,):
                self._click([event[:2] for event in events])
                return new_method_return(call, "ai", ([],))
        return new_error(call, "org.freedesktop.DBus.Error.UnknownMethod")

    def _click(self, events: list[tuple[int, str]]) -> None:
        for line, item in enumerate(self._items, _FIRST_ITEM):
            if (line, "clicked") in events:
                item.choose()

    def _lines(self) -> dict[int, dict[str, tuple[str, Any]]]:
        title = self._menu.title().replace("_", "__")  # One alone marks a shortcut.
        return {
            0: {"children-display": ("s", "submenu")},
            1: {"label": ("s", title), "enabled": ("b", False)},
            **{line: {"label": ("s", item.label)} for line, item in enumerate(self._items, _FIRST_ITEM)},
        }

    def _properties(self, interface: str) -> dict[str, tuple[str, Any]]:
        if interface == _MENU.interface:
            return dict(_MENU_PROPERTIES)
        return {
            "Category": ("s", "ApplicationStatus"),
            "Id": ("s", "oriel"),
            "Title": ("s", self._menu.title()),
            "Status": ("s", "Active"),
            "IconName": ("s", ""),
            "IconPixmap": ("a(iiay)", [(side, side, self._argb(side)) for side in ICON_SIDES]),
            "ToolTip": ("(sa(iiay)ss)", ("", [], self._menu.title(), "")),
            "ItemIsMenu": ("b", True),
            "Menu": ("o", _MENU.object_path),
        }

    def _argb(self, side: int) -> bytes:
        rgba = self._menu.icon(side).tobytes()
        return b"".join(rgba[at + 3 : at + 4] + rgba[at : at + 3] for at in range(0, len(rgba), 4))
