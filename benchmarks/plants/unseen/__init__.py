"""Kinds of line that were written without knowledge of the cause model. Choose no constant on them.

Each module has the three parts of a family: `design`, `changes` and `REPORTING`.
"""
