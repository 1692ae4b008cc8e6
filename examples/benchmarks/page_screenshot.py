"""Draw docs/page.png from made-up tickets. It needs playwright, Chromium and the text extra.

python examples/benchmarks/page_screenshot.py
"""

import shutil
from itertools import product

import pandas as pd
from playwright.sync_api import sync_playwright

from skal import Labeler
from skal.labelling.page.server import serve
from skal.labelling.page.session import Session

TROUBLES = {
    "billing": ["I was charged twice", "the invoice has the wrong VAT", "my fee went up"],
    "refunds": ["I want my money back", "the refund has not come", "I returned it unused"],
    "shipping": ["the parcel is late", "the courier left no note", "tracking has stopped"],
    "account": ["I cannot reset my password", "my account is locked", "no login code comes"],
    "app bugs": ["the app closes by itself", "the basket page is blank", "search hangs"],
    "product": ["the lid arrived cracked", "a part is missing", "the size is wrong"],
}
OPENINGS = ["Hello,", "Since Monday", "Sorry to write again, but", "As I told your colleague,"]
ENDINGS = ["Can you help?", "Please look into it today.", "What should I do?", "Thanks."]


def main() -> None:
    rows = [
        (f"{start} {one}{more}. {end}", team)
        for team, troubles in TROUBLES.items()
        for one, start, end in product(troubles, OPENINGS, ENDINGS)
        for more in ("", ", and it is not the first time", ", although I ordered weeks ago")
    ]
    frame = pd.DataFrame(rows, columns=["message", "team"]).sample(frac=1, random_state=0)
    frame["channel"] = (["mail", "chat", "phone"] * len(frame))[: len(frame)]
    truth = frame.pop("team").to_numpy()
    with Labeler(frame, "team", answers=False) as labeler, sync_playwright() as driver:
        for _ in range(7):
            for position in labeler.pick(5):
                labeler.answer(position, truth[position])
            labeler.progress()
        labeler.next()
        quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        page = browser.new_page(viewport={"width": 1040, "height": 540}, device_scale_factor=1.5)
        with serve(Session(labeler)) as address:
            page.goto(address)
            page.wait_for_selector("article dl")
            page.screenshot(path="docs/page.png")


if __name__ == "__main__":
    main()
