"""A headless Wayland desktop: real Mutter, PipeWire and xdg-desktop-portal, with a stand-in for the consent dialog."""

import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

from jeepney import (
    DBusAddress,
    DBusErrorResponse,
    HeaderFields,
    MatchRule,
    MessageType,
    message_bus,
    new_method_call,
    new_method_return,
    new_signal,
)
from jeepney.io.blocking import open_dbus_connection
from jeepney.wrappers import unwrap_msg

from tests.support.rigs import PATIENCE_S, eventually, running, session_bus

BACK_END = "org.freedesktop.impl.portal.desktop.test"
MUTTER = "org.gnome.Mutter.ScreenCast"
PROPERTIES = {"version": ("u", 4), "AvailableSourceTypes": ("u", 3), "AvailableCursorModes": ("u", 1)}


class Dialog:
    """The portal's back end. It answers as a user would, and then has Mutter cast, as GNOME's own does."""

    def __init__(self, address: str) -> None:
        self.agrees = True
        self.times_shown = 0
        self._portal, self._mutter = open_dbus_connection(address), open_dbus_connection(address)
        self._asked: dict[str, dict] = {}
        self._casts: dict[str, DBusAddress] = {}
        self._closing = threading.Event()
        self._portal.send_and_get_reply(message_bus.RequestName(BACK_END))
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def end_casts(self) -> None:
        """As the desktop does when the screen locks."""
        for session in list(self._casts):
            self._portal.send(
                new_signal(DBusAddress(session, interface="org.freedesktop.impl.portal.Session"), "Closed")
            )

    def close(self) -> None:
        self._closing.set()
        self._thread.join(PATIENCE_S)
        self._portal.close()
        self._mutter.close()

    def _serve(self) -> None:
        while not self._closing.is_set():
            with suppress(TimeoutError):
                call = self._portal.receive(timeout=0.05)
                if call.header.message_type == MessageType.method_call:
                    self._portal.send(new_method_return(call, *self._answer(call)))

    def _answer(self, call) -> tuple:
        match call.header.fields[HeaderFields.member]:
            case "GetAll":
                return "a{sv}", (PROPERTIES,)
            case "CreateSession":
                return "ua{sv}", (0, {})
            case "SelectSources":
                self._asked[call.body[1]] = call.body[-1]
                return "ua{sv}", (0, {})
            case "Start":
                with suppress(DBusErrorResponse):
                    return "ua{sv}", self._start(call.body[1])
                return "ua{sv}", (2, {})
            case "Close" if cast := self._casts.pop(call.header.fields[HeaderFields.path], None):
                self._mutter.send(new_method_call(cast, "Stop"))
        return ()

    def _start(self, session: str) -> tuple[int, dict]:
        asked = self._asked.pop(session)
        if "restore_data" not in asked:
            self.times_shown += 1
            if not self.agrees:
                return 1, {}
        (path,) = self._call(DBusAddress("/org/gnome/Mutter/ScreenCast", MUTTER, MUTTER), "CreateSession", "a{sv}", {})
        self._casts[session] = cast = DBusAddress(path, MUTTER, f"{MUTTER}.Session")
        if asked["types"][1] == 2:
            (stream,) = self._call(cast, "RecordWindow", "a{sv}", {})  # The one with the focus.
        else:
            (stream,) = self._call(cast, "RecordMonitor", "sa{sv}", "", {})
        rule = MatchRule(type="signal", member="PipeWireStreamAdded", path=stream)
        self._mutter.send_and_get_reply(message_bus.AddMatch(rule))
        with self._mutter.filter(rule) as added:
            self._call(cast, "Start", None)
            (node,) = self._mutter.recv_until_filtered(added, timeout=PATIENCE_S).body
        remembered = {"persist_mode": asked["persist_mode"], "restore_data": ("(suv)", ("test", 1, ("s", "agreed")))}
        return 0, {"streams": ("a(ua{sv})", [(node, {})])} | remembered

    def _call(self, address: DBusAddress, method: str, signature: str | None, *body: object) -> tuple:
        return unwrap_msg(self._mutter.send_and_get_reply(new_method_call(address, method, signature, body)))


@dataclass(frozen=True)
class WaylandDesktop:
    env: dict[str, str]
    """What a program in the session sees. DISPLAY is its Xwayland."""
    dialog: Dialog


@contextmanager
def wayland(size: tuple[int, int]) -> Iterator[WaylandDesktop]:
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        folder = Path(name)
        address = stack.enter_context(session_bus(folder))
        places = ("HOME", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME")
        env = dict.fromkeys(places, name) | {"DBUS_SESSION_BUS_ADDRESS": address, "DBUS_SYSTEM_BUS_ADDRESS": address}
        env |= {"XDG_CURRENT_DESKTOP": "test", "XDG_DESKTOP_PORTAL_DIR": name, "GSETTINGS_BACKEND": "memory"}
        bus = stack.enter_context(open_dbus_connection(address))

        def start(service: str, *command: object) -> None:
            """Mutter has been seen to hang as it starts, so each program gets a second chance."""
            for last in (False, True):
                with nullcontext() if last else suppress(AssertionError), ExitStack() as attempt:
                    attempt.enter_context(running(*command, env=env, stderr=None))
                    eventually(lambda: bus.send_and_get_reply(message_bus.NameHasOwner(service)).body[0])
                    stack.enter_context(attempt.pop_all())
                    return

        stack.enter_context(running("pipewire", env=env))
        eventually((folder / "pipewire-0").exists)
        stack.enter_context(running("wireplumber", "-c", "policy.conf", env=env))  # Links streams, and opens no device.
        told = folder / "session"
        tell = ("sh", "-c", 'printenv DISPLAY XAUTHORITY WAYLAND_DISPLAY > "$0~"; mv "$0~" "$0"; exec sleep 3600', told)
        start(MUTTER, "mutter", "--headless", "--wayland", "--virtual-monitor", f"{size[0]}x{size[1]}", "--", *tell)
        eventually(told.exists)
        env |= zip(("DISPLAY", "XAUTHORITY", "WAYLAND_DISPLAY"), told.read_text().split(), strict=True)
        (folder / "test.portal").write_text(
            f"[portal]\nDBusName={BACK_END}\nInterfaces=org.freedesktop.impl.portal.ScreenCast;\nUseIn=test\n"
        )
        dialog = stack.enter_context(closing(Dialog(address)))
        start("org.freedesktop.impl.portal.PermissionStore", "/usr/libexec/xdg-permission-store")
        start("org.freedesktop.portal.Desktop", "/usr/libexec/xdg-desktop-portal")
        yield WaylandDesktop(env, dialog)
