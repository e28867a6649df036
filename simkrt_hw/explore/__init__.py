"""Searching for the most accurate design that meets a request for area and speed."""
