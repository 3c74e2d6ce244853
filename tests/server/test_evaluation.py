"""A log with propensities, through the API and the page."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from server.browser import check_layout, visiting

RNG = np.random.default_rng(0)
LOG = pd.DataFrame({"ad": RNG.choice(["a", "<b>"], 400), "click": 1 * (RNG.random(400) < 0.05), "odds": 0.5})
CSV = LOG.to_csv(index=False).encode()
EXPECTED = 2 * LOG.loc[LOG["ad"] == "<b>", "click"].sum() / 400


def test_the_api_judges_rules_and_names_its_own_fields(client):
    files = {"file": ("log.csv", CSV), "rule": ("even.csv", b"a,<b>\n0.5,0.5\n")}
    refused = client.post("/api/evaluate", files=files)
    assert (refused.status_code // 100, "`propensity`" in refused.json()["error"]) == (4, True)
    rules = client.post("/api/evaluate", files=files, data={"propensity": "odds", "action": "<b>"}).json()["rules"]
    assert [each["value"] for each in rules] == pytest.approx([EXPECTED, LOG["click"].mean()])
    assert (rules[1]["rule"], "`played`" in rules[1]["notes"][0]) == ("even.csv", True)


def test_the_page_asks_for_what_it_cannot_guess(browser, server):
    with visiting(browser, server.url, expected=["400", "422"]) as page:
        page.goto("/evaluate")
        page.get_by_label("File", exact=True).set_input_files(
            {"name": "log.csv", "mimeType": "text/csv", "buffer": CSV}
        )
        page.get_by_label("Always play").fill("<b>")
        page.get_by_role("button", name="Evaluate").click()
        expect(page.locator("#evaluate-propensity-error")).to_contain_text("“Column of propensities”")
        page.get_by_label("Column of propensities").fill("odds")
        page.get_by_role("button", name="Evaluate").click()
        expect(page.locator("#found")).to_contain_text(f"(always <b>) would have earned {EXPECTED:g}")
        check_layout(page, "evaluation")
