"""Export and import, row by row. A service declares its tables in an `Archive`, and hosts a `Transfers`."""
