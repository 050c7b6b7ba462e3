"""Helpers for the tests of what live games need: cases as data, seeded scripts, and an independent checker."""
