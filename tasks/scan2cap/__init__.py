"""Scan2Cap: describing the objects of a scanned room."""
