"""Geometries: recognising them, testing each, and what is reported. Shapely and pyproj are optional."""
