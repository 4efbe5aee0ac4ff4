"""Models as plain data for the Designer's page, and its requests as edits."""
