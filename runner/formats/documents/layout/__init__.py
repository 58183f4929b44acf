"""Turns words at places on a page, from a PDF or from text recognition, into prose and tables in reading order.

Distances are in any unit, with y growing down the page. Thresholds are multiples of the font size.
"""
