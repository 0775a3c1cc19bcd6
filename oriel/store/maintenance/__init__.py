"""Keeping a store whole and within its limits: recovery, checking, retention and forgetting."""
