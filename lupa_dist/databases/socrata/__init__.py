"""A Socrata open-data portal, through its SODA 2.1 interface."""
