"""Infer what a plain table does not declare: its header, its orientation and its labels.

A "way" is one candidate for reading a table, as `SampleRows`: with its samples in rows, or in
columns. A "view" is a sample sheet as it stands, or transposed.
"""
