"""The operators, one module for each family. Importing a module declares its operators."""
