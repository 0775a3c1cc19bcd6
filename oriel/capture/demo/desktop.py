"""The demo desktop. Someone types, tests run, a dashboard opens, and errors flash by."""

import re
from functools import cache, lru_cache

from oriel.base.geometry import Box, Size
from oriel.capture.demo.canvas import Canvas, Gradient, Panel, Shadow, Shape, Text
from oriel.capture.source import Grab, Pacer, Window

SIZE = Size(1920, 1080)
LOOP_S = 24
TOAST_S = 0.6
TOASTS = {
    2.4: ("Payment failed: error E4172", "The card service timed out."),
    11.5: ("Sync failed: error E2093", "The token has expired."),
    19.2: ("Upload failed: error E5518", "The bucket is full."),
}
TOAST = Box(1440, 64, 1890, 160)
DASHBOARD_S = (6.0, 9.5)

_EDITOR = Box(50, 84, 1130, 1020)
_TERMINAL = Box(1170, 300, 1870, 1020)
_DASHBOARD = Box(400, 220, 1520, 880)
_LINE = 32
_INK, _DIM, _DARK = "#e3e7f1", "#8891a8", "#1e2230"
_RED, _AMBER, _GREEN, _BLUE, _VIOLET = "#ff6b6b", "#f5c56b", "#7ddc8f", "#74b4ff", "#c79bff"

_FILES = ("cart.py", "checkout.py", "gateway.py", "orders.py", "prices.py", "receipts.py", "test_checkout.py")
_WRITTEN = """\
# Turns a cart into a paid order.
from shop import gateway, orders, receipts

RETRIES = 3

def total(cart):
    net = sum(item.price * item.count for item in cart)
    return round(net * 1.2, 2)

def checkout(cart, card):
    if not cart:
        raise ValueError("The cart is empty")
    order = orders.create(cart, total(cart))
    payment = charge(card, order.total)
    receipts.send(order, payment)
    return order

"""
_TYPED = """\
def charge(card, amount):
    for attempt in range(RETRIES):
        reply = gateway.pay(card, amount, timeout=5)
        if reply.status == "paid":
            return reply
    raise TimeoutError("No answer")"""
_KEYS_PER_S = 11
_SYNTAX = re.compile(
    r'(#.*)|("[^"]*"?)|\b(def|return|from|import|if|not|raise|for|in)\b|\b(\d[\d.]*)|(\w+)(?=\()|\w+|[^\w\s"]+'
)
_SYNTAX_COLOURS = (_INK, _DIM, _GREEN, _VIOLET, _AMBER, _BLUE)

_TESTS = ("empty_cart", "one_item", "discount", "tax_is_added", "rounding", "receipt_sent", "refund", "stock_held")
_OUTPUT = (
    (0.0, "$ make test", _INK),
    (0.0, "collected 8 tests", _DIM),
    *((0.8 + 0.6 * index, f"PASSED   test_{name}", _GREEN) for index, name in enumerate(_TESTS)),
    (5.4, "8 passed in 4.61s", _INK),
    (13.0, "$ make deploy", _INK),
    (13.8, "building shop 2.14.0", _DIM),
    (15.0, "pushing 3 layers", _DIM),
    (16.5, "warning: cache is cold", _AMBER),
    (21.0, "deployed to staging", _GREEN),
)
_ORDERS_BY_HOUR = (34, 41, 38, 56, 72, 88, 81, 95, 100, 84, 47, 22)


class DemoSource:
    """The source `demo`."""

    def __init__(self, fps: float) -> None:
        self._pacer = Pacer(fps)
        self._canvas = Canvas(SIZE)
        self._canvas.show(scene_at(0))  # The first painting is slow, so it is done before the clock starts.
        self._started = False

    def read(self) -> Grab:
        damage = self._canvas.show(scene_at(self._pacer.wait()))
        grab = Grab(self._canvas.pixels, damage if self._started else SIZE.box)
        self._started = True
        return grab

    def windows(self) -> list[Window]:
        return []

    def close(self) -> None:
        pass


def scene_at(time_s: float) -> list[Shape]:
    loop_s = round(time_s % LOOP_S, 6)
    typing_s = min(loop_s, DASHBOARD_S[0]) + max(0, loop_s - DASHBOARD_S[1])
    keys = min(len(_TYPED), int(typing_s * _KEYS_PER_S))
    switched = DASHBOARD_S[0] <= loop_s < DASHBOARD_S[1]
    shapes = [
        *_desktop(minutes=9 * 60 + 41 + int(time_s // 60)),
        *_editor(keys, caret=not switched and loop_s % 1 < 0.5),
        *_terminal(lines=sum(start_s <= loop_s for start_s, _, _ in _OUTPUT)),
        *(_dashboard() if switched else ()),
    ]
    for start_s, message in TOASTS.items():
        if 0 <= round(loop_s - start_s, 6) < TOAST_S:
            shapes += _toast(*message)
    return shapes


def _desktop(minutes: int) -> list[Shape]:
    return [
        Gradient(SIZE.box, ("#27356e", "#7a4a9c", "#1f7a8c", "#e08a6d")),
        Panel(Box(0, 0, SIZE.width, 40), "#12141c"),
        Text(24, 8, "Activities      Editor      Terminal      Browser", _INK, 18),
        Text(1800, 8, f"Tue {minutes // 60 % 24:02}:{minutes % 60:02}", _INK, 18),
    ]


def _window(box: Box, title: str, colour: str) -> list[Shape]:
    lights = (Box.at(box.x0 + 20 + 26 * index, box.y0 + 16, Size(14, 14)) for index in range(3))
    return [
        Shadow(box),
        Panel(box, colour, 12),
        *(Panel(light, tint, 7) for light, tint in zip(lights, (_RED, _AMBER, _GREEN), strict=True)),
        Text(box.x0 + 116, box.y0 + 11, title, _DIM, 18),
    ]


@lru_cache(maxsize=2)
def _editor(keys: int, caret: bool) -> list[Shape]:
    left, top = _EDITOR.x0, _EDITOR.y0 + 70
    shapes = _window(_EDITOR, "checkout.py - shop - Editor", _DARK)
    shapes.append(Panel(Box(left + 220, top - 10, left + 221, _EDITOR.y1 - 20), "#333a4f"))
    shapes.append(Panel(Box.at(left + 12, top + _LINE - 4, Size(196, _LINE)), "#333a4f", 6))
    shapes += (Text(left + 28, top + row * _LINE, name, _DIM, 18) for row, name in enumerate(_FILES))
    for row, line in enumerate((_WRITTEN + _TYPED[:keys]).split("\n")):
        shapes += _code_line(row, line)
    if caret:
        shapes.append(Panel(Box.at(_code_x(line), top + row * _LINE, Size(2, 26)), _INK))
    return shapes


@cache
def _code_line(row: int, line: str) -> list[Shape]:
    y = _EDITOR.y0 + 70 + row * _LINE
    words = (
        Text(_code_x(line[: token.start() + word.start()]), y, word[0], _SYNTAX_COLOURS[token.lastindex or 0], 22)
        for token in _SYNTAX.finditer(line)
        for word in re.finditer(r"\S+", token[0])
    )
    return [Text(_EDITOR.x0 + 240, y + 3, str(row + 1), "#59617a", 18), *words]


def _code_x(before: str) -> int:
    """Where code goes on after `before`. The font's own spaces are too narrow for code."""
    return _EDITOR.x0 + 296 + 10 * before.count(" ") + Text(0, 0, before.replace(" ", ""), _INK, 22).box.x1


@cache
def _terminal(lines: int) -> list[Shape]:
    output = (
        Text(_TERMINAL.x0 + 28, _TERMINAL.y0 + 64 + row * _LINE, text, colour, 22)
        for row, (_, text, colour) in enumerate(_OUTPUT[:lines])
    )
    return [*_window(_TERMINAL, "shop - Terminal", "#10121a"), *output]


@cache
def _dashboard() -> list[Shape]:
    left, top, _, bottom = _DASHBOARD
    shapes = _window(_DASHBOARD, "Orders - Browser", "#f6f7fb")
    for index, (name, figure) in enumerate((("Orders today", "758"), ("Revenue", "$41,260"), ("Failed", "17"))):
        card = Box.at(left + 40 + 354 * index, top + 70, Size(332, 130))
        shapes.append(Panel(card, "#e6eaf5", 10))
        shapes.append(Text(card.x0 + 24, card.y0 + 18, name, "#59617a"))
        shapes.append(Text(card.x0 + 24, card.y0 + 52, figure, _DARK, 48))
    for hour, orders in enumerate(_ORDERS_BY_HOUR):
        x = left + 48 + 87 * hour
        shapes.append(Panel(Box(x, bottom - 70 - 3 * orders, x + 64, bottom - 70), "#5b7cfa", 6))
        shapes.append(Text(x + 10, bottom - 58, f"{hour + 8:02}:00", "#59617a", 17))
    return shapes


def _toast(headline: str, detail: str) -> list[Shape]:
    return [
        Panel(TOAST, "#c92f3e", 12),
        Text(TOAST.x0 + 26, TOAST.y0 + 16, headline, "#ffffff", 26),
        Text(TOAST.x0 + 26, TOAST.y0 + 54, detail, "#ffe0e3"),
    ]
