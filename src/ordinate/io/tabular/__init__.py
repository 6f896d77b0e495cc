"""Rows and columns, in delimited text, a workbook or a typed frame."""
