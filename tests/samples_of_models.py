"""The samples of what release 0.2 added: learners with models, imports, exports, a shop and richer sweeps."""

import json
import pickle
import shutil
from contextlib import suppress

import numpy as np
import pandas as pd
from samples import answer, source, table

import sidebandit as sb
from sidebandit.cli import main

FEATURES = {"features": ["hour", "city"]}
MODELS = {
    "features": ("known", FEATURES | {"explore": 0.2}),
    "drift": ("known", {"drift": True}),
    "both": ("learnt", FEATURES | {"drift": True}),
    "stock-features": ("stock", FEATURES),
    "stock-drift": ("stock", {"drift": True}),
    "cap-features": ("cap", FEATURES),
    "target-drift": ("target", {"drift": True}),
    "bid": ("bid", {}),
    "reserve-drift": ("reserve", {"drift": True}),
    "track-and-stop": ("known", {"policy": sb.policies.TrackAndStop(0.01, 0.9)}),
}
SCENARIOS = {
    "target": sb.scenarios.Cap([2, 4.5, 8], cut_off=0.3),
    "bid": sb.scenarios.Bid([2, 5, 8], 10),
    "reserve": sb.scenarios.Reserve([0, 4, 8]),
}
OWN_GRAPH = sb.Feedback.full(["a", "b", 3], 0.75)
SALES = pd.DataFrame({"date": pd.date_range("2024-01-01", periods=14), "sold": [3, 5, 8, 2, 4, 6, 1] * 2})
CHECKPOINTED = 260  # rounds, for over 500 events


def definition(name):
    kind, options = MODELS[name]
    first, usual = (SCENARIOS[kind], {}) if kind in SCENARIOS else source(kind)
    return first, usual | options | {"seed": 7}


def context(name, day):
    values = {"hour": day * 7 % 24, "city": ["Ulm", "Rome", None][day % 3]}
    return {"context": values} if "features" in MODELS[name][1] else {}


def go_on(player, name, days):
    kind, plays = MODELS[name][0], []
    for day in days:
        asked = player.ask(**context(name, day))
        plays.append(action := getattr(asked, "action", asked))
        shown = answer({"target": "cap", "bid": "cap", "reserve": "pairs"}.get(kind, kind), action, day)
        if isinstance(player, sb.Learner):
            player.tell(action, shown, **context(name, day))
        else:
            player.tell(asked.id, shown)
    return plays


def described(player, name):
    """It also answers the play that is pending on a graph of its own."""
    if MODELS[name][0] == "known":
        is_learner = isinstance(player, sb.Learner)
        pending = "a" if is_learner else player.status().pending_decisions[0].id
        player.tell(pending, {"a": 0.5, 3: 0.25}, **(context(name, 0) if is_learner else {}))
    return {"estimates": table(player.status(**context(name, 1)).estimates), "next": go_on(player, name, range(12))}


def played(player, name, rounds):
    go_on(player, name, range(100, 100 + rounds))
    if MODELS[name][0] == "known":
        player.ask(["a"], feedback=OWN_GRAPH, **context(name, 0))
    return player


def write_shop(database):
    """Release 0.2 stored the page's settings instead, which become such a shop without its sales."""
    with sb.Shop.create(database, "shop", sb.scenarios.Stock(price=2, cost=0.5), column="sold") as shop:
        shop.add_sales(SALES)
        shop.confirm(shop.order_sheet().plan.orders)


def write_imports(database):
    with sb.Experiment.create(database, "imports", source("stock")[0]) as experiment:
        experiment.import_table(SALES[:10])
        experiment.import_table(SALES.assign(sold=np.where(SALES.index == 3, 7, SALES["sold"])))
        experiment.undo_import()
        experiment.import_table(SALES[:12])


def write_sweep(folder):
    (folder / "sweep-2.toml").write_text(
        'version = 1\nproblems = ["dense-2.json"]\nhorizons = [50]\nruns = 3\ndrift = true\n'
        'policies = ["thompson", "ids"]\nenvironment = ["bernoulli", { name = "lossy-edges", chance = [0.5, 0.9] }]\n'
    )
    (folder / "dense-2.json").write_text('{"version": 1, "sigma": [[1, 2], [1, 1]], "means": [0.25, 0.5]}\n')
    sb.sweep(folder / "sweep-2.toml", folder / "results-2")


def write(folder):
    (folder / "models").mkdir()
    database, expected = folder / "models.db", {"learners": {}, "experiments": {}}
    for name in MODELS:
        first, options = definition(name)
        learner = played(sb.Learner(first, **options), name, 30)
        learner.save(folder / f"models/{name}.json")
        if name == "drift":
            (folder / "models/drift.pickle").write_bytes(pickle.dumps(learner))
        expected["learners"][name] = described(learner, name)
        with sb.Experiment.create(database, name, first, **options) as experiment:
            played(experiment, name, {"drift": CHECKPOINTED, "features": 60}.get(name, 10))
    write_imports(database)
    write_shop(database)
    for ending in ("csv", "xlsx", "parquet"):
        with suppress(SystemExit):
            main(["experiment", "export", str(database), "features", str(folder / f"log.{ending}")])
    scratch = shutil.copy(database, folder / "scratch.db")
    for name in MODELS:
        with sb.Experiment.open(scratch, name) as experiment:
            expected["experiments"][name] = described(experiment, name)
    scratch.unlink()
    write_sweep(folder)
    (folder / "models.json").write_text(json.dumps(expected).replace('}, "', '},\n"') + "\n")
