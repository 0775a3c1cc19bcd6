"""Seeded sentences. Those of one clip differ enough that none can be read for another."""

from random import Random


def _listed(text: str) -> list[str]:
    return text.split(", ")


THINGS = _listed(
    "The nightly backup, Your export, The invoice run, The staging deploy, The photo upload, Your password change, "
    "The calendar sync, The payroll report, The search index, Your refund request, The licence renewal, "
    "The address import, The security scan, Your draft reply, The price update, The shipping label, The data transfer, "
    "Your table booking, The firmware update, The weekly digest, The stock count, Your card payment, The tax summary, "
    "The video render"
)
EVENTS = _listed(
    "failed after {n} attempts, was cancelled by {name}, finished with {n} warnings, is waiting for {name}, "
    "timed out in {place}, was moved to {place}, stopped at {n} percent, was approved by {name}, skipped {n} records, "
    "will start in {n} minutes, was rolled back by {name}, is number {n} in the queue"
)
CAUSES = _listed(
    "because the health probe got no answer, while the {place} office was offline, after a change to the billing plan, "
    "as the shared drive is nearly full, because a certificate has expired, during planned work on the network"
)
ADVICE = _listed(
    "Try again in {n} seconds, Ask {name} for access, Nothing has been charged, See the activity page for details, "
    "Quote reference {n}-{n} if you call, A copy was sent to {name}, You can undo this for {n} days"
)
NAMES = ("Priya", "Mateo", "Ingrid", "Kwame", "Yuki", "Oliver", "Fatima", "Dmitri", "Chloe", "Rafael")
PLACES = ("Lisbon", "Osaka", "Denver", "Nairobi", "Tallinn", "Quito", "Perth", "Glasgow", "Mumbai", "Calgary")
GOODS = ("Oak desks", "Wool rugs", "Reading lamps", "Linen sheets", "Garden chairs", "Copper pans", "Rain jackets")
OFFERS = ("from ${n}", "now in {place}", "at {n}% off", "picked by {name}", "back in stock")
PROSE = (
    "Orders placed before noon usually leave the warehouse on the same day.",
    "Each team keeps its own list of suppliers and reviews it twice a year.",
    "Returns are inspected by hand, then restocked or given to a local charity.",
    "Customers in {place} asked for later delivery slots more often than anyone else.",
    "{name} looks after the accounts of the {n} largest shops.",
    "Demand for outdoor furniture rose by {n} percent over the summer.",
    "We hope to open a second depot near {place} once the lease is signed.",
    "Prices in this table leave out tax and the cost of packaging.",
)


def fill(rng: Random, form: str) -> str:
    while "{n}" in form:
        form = form.replace("{n}", str(rng.randint(2, 98)), 1)
    return form.format(name=rng.choice(NAMES), place=rng.choice(PLACES))


def lines(rng: Random, count: int) -> list[str]:
    return [fill(rng, f"{thing} {rng.choice(EVENTS)}") for thing in rng.sample(THINGS, count)]


def messages(rng: Random, count: int) -> list[str]:
    """Of 40 to 140 characters."""
    found = []
    for line in lines(rng, count):
        cause, advice = fill(rng, rng.choice(CAUSES)), fill(rng, rng.choice(ADVICE))
        forms = (f"{line}.", f"{line}. {advice}.", f"{line} {cause}.", f"{line} {cause}. {advice}.")
        found.append(rng.choice([form for form in forms if 40 <= len(form) <= 140]))
    return found


def headings(rng: Random, count: int) -> list[str]:
    return [fill(rng, f"{goods} {rng.choice(OFFERS)}") for goods in rng.sample(GOODS, count)]


def paragraph(rng: Random) -> str:
    return " ".join(fill(rng, form) for form in rng.sample(PROSE, rng.randint(2, 5)))


def section(rng: Random) -> dict:
    rows = [fill(rng, f"{goods}|{{place}}|{{name}}|${{n}}").split("|") for goods in rng.sample(GOODS, 4)]
    return {"heading": fill(rng, "Week {n} in {place}"), "text": paragraph(rng), "rows": rows}
