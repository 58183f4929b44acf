"""Turns other programs' agents into ours. `plan.plan_import` is the way in."""
