"""Cleanup plans: proposed from a profile, reviewed by a person, and applied to a copy with an audit log."""
