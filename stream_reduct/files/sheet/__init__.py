"""What people add to a sheet, in CSV or Excel: titles, units, totals and decimal commas."""
