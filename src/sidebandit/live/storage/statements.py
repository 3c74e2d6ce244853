"""The statements that most calls run, built once. The parameter `id` is the experiment's."""

import sqlalchemy as sa

from sidebandit.live.storage.schema import events, states

OURS = events.c.experiment == sa.bindparam("id")
EVENTS = sa.select(*events.c["number", "kind", "decision", "data", "time", "request"]).where(OURS)
OF_DECISION = EVENTS.where(events.c.decision == sa.bindparam("decision"), events.c.number > sa.bindparam("after"))
OF_REQUEST = EVENTS.where(events.c.request == sa.bindparam("request"))
BETWEEN = EVENTS.where(events.c.number.between(sa.bindparam("first"), sa.bindparam("last"))).order_by(events.c.number)
NEW_EVENT = events.insert().values({column: sa.bindparam(column.name) for column in events.c})

STATE_COLUMNS = "events", "defined_at", "asked", "told", "expired", "memory"
_OUR_STATE = states.c.experiment == sa.bindparam("id")
STATE = sa.select(*states.c[STATE_COLUMNS]).where(_OUR_STATE)
LOCKED_STATE = STATE.with_for_update()
NEW_STATE = states.update().where(_OUR_STATE).values({name: sa.bindparam(name) for name in STATE_COLUMNS})
NEW_EVENT_AND_STATE = NEW_STATE.add_cte(NEW_EVENT.cte())  # PostgreSQL alone; it saves a trip to the server
