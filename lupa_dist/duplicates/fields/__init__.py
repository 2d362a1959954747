"""Matching records field by field, with weights learned from the table (Fellegi and Sunter, 1969)."""
